"""Finding videos and pictures in folders, and naming them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

OVERLAY = ".tubes.mp4"
LOGS = ("check.log", "train.log", "compare.log")
PICTURES = {".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEOS = {
    ".264", ".3g2", ".3gp", ".asf", ".avi", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts",
    ".m2t", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv",
    ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m",
}  # fmt: skip


def is_overlay(path: PurePath) -> bool:
    return path.name.lower().endswith(OVERLAY)


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less the operating systems' litter, with frame2 before frame10."""
    if not folder.is_dir():
        return []
    return sorted((p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))), key=_natural)


def list_pictures(folder: Path) -> tuple[str, ...]:
    return tuple(path.name for path in entries(folder) if path.suffix.lower() in PICTURES)


def find_videos(folder: Path, _above: frozenset[Path] = frozenset(), _ours: bool = False) -> Iterator[Path]:
    """The video files under a folder, and its folders of frames: those with pictures and no video below them.

    The previews and plots in a command's output folder are not frames.
    """
    if folder.resolve() in _above:  # a link back up
        return
    found = False
    for path in entries(folder):
        if path.is_dir():
            videos = list(
                find_videos(path, _above | {folder.resolve()}, _ours or any((path / name).exists() for name in LOGS))
            )
        else:
            videos = [path] if path.suffix.lower() in VIDEOS else []
        found |= bool(videos)
        yield from videos
    if not found and not _ours and list_pictures(folder):
        yield folder


def video_ids(paths: Sequence[PurePath]) -> list[str]:
    """Relative paths without their video extension, which stays only where two would then look alike."""
    short = [(path.with_suffix("") if path.suffix.lower() in VIDEOS else path).as_posix() for path in paths]
    uses = Counter(name.casefold() for name in short)
    return [name if uses[name.casefold()] == 1 else path.as_posix() for name, path in zip(short, paths, strict=True)]


def relative_path(file: Path, folder: Path) -> str:
    file, folder = file.resolve(), folder.resolve()
    # Windows has no relative path to another drive.
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _natural(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
