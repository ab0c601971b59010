"""The largest input that is accepted. Each limit is far above any published dataset."""

from pathlib import Path

from tubecnn.errors import UserError

MAX_FILE_BYTES = 10**9
MAX_VIDEOS = 1_000_000
MAX_CLASSES = 10_000
MAX_FRAMES = 10_000_000  # of one video
MAX_BOXES = 20_000_000  # of one dataset
MAX_SIDE = 16_384  # pixels


def refuse_over(limit: int, count: float, what: str, where: object) -> None:
    if count > limit:
        raise UserError(f"{where} has {count:,.0f} {what}, and the limit is {limit:,}.")


def require_file(path: Path, what: str) -> None:
    """``what`` names the expected format."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}; expected {what}.")
    refuse_over(MAX_FILE_BYTES, path.stat().st_size, "bytes", path)
