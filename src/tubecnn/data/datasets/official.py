"""What the readers of official datasets share."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tubecnn.errors import UserError


@dataclass(frozen=True)
class Layout:
    """How a dataset is obtained and unpacked; ``text`` may name ``{root}``."""

    name: str
    folder: str
    text: str

    def describe(self, root: Path) -> str:
        elsewhere = f"If it is elsewhere, pass dataset.root=DIR or set TUBECNN_DATA to the folder above {self.folder}/."
        return f"{self.text.format(root=root)}\n{elsewhere}"

    def error(self, root: Path, cause: str) -> UserError:
        return UserError(f"Cannot read {self.name}: {cause}.\n{self.describe(root)}")

    def require(self, root: Path, paths: Iterable[Path]) -> None:
        """Annotation files must be there. Missing footage is for the checks, so that the rest is still counted."""
        if not root.is_dir():
            raise self.error(root, f"there is no folder {root}")
        if missing := [path for path in paths if not path.exists()]:
            others = f" and {len(missing) - 1} more files are" if missing[1:] else " is"
            raise self.error(root, f"{missing[0]}{others} missing")


def first_present(root: Path, *names: str) -> Path:
    """Archives unpack with or without a folder of their own. If none of ``names`` is there, the first."""
    return next((root / name for name in names if (root / name).exists()), root / names[0])
