"""Reading annotation files that are text."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from tubecnn.data.limits import require_file
from tubecnn.errors import UserError

Row = TypeVar("Row")


def read_text(path: Path, what: str) -> str:
    """``what`` names the expected format in errors."""
    require_file(path, what)
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def parse_lines(path: Path, shape: str, parse: Callable[..., Row]) -> Iterator[Row]:
    """``parse(*words)`` of each line that has any; ``shape`` says what a line should hold."""
    for number, line in enumerate(read_text(path, f"lines of {shape}").splitlines(), start=1):
        if words := line.split():
            try:
                yield parse(*words)
            except (TypeError, ValueError, KeyError, IndexError):
                raise UserError(f"{path}, line {number}: expected {shape}, got {line.strip()!r}.") from None
