"""The videos that a path given to ``predict`` stands for."""

import logging
from collections.abc import Iterator
from pathlib import Path, PurePath

from tubecnn.data.media import entries, find_videos, is_overlay, video_ids
from tubecnn.errors import UserError

log = logging.getLogger(__name__)


def videos_at(path: Path) -> dict[str, Path]:
    """Each video by its id. A folder's earlier overlays are not among them, so no result can replace an input."""
    if not path.exists():
        raise UserError(f"There is no video or folder at {path}.")
    files = list(find_videos(path)) if path.is_dir() else [path]
    if files == [path]:
        return {video_ids([PurePath(path.resolve().name if path.name in ("", "..") else path.name)])[0]: path}
    if not (files := [file for file in files if not is_overlay(file)]):
        raise UserError(f"{path} holds no videos and no pictures.")
    if others := list(_passed_over(path, set(files))):
        log.warning("Passing over %d files that are not taken for videos, such as %s.", len(others), others[0])
    return dict(zip(video_ids([file.relative_to(path) for file in files]), files, strict=True))


def _passed_over(folder: Path, taken: set[Path]) -> Iterator[Path]:
    for path in entries(folder):
        if path not in taken and path.name != "predict.log":
            yield from _passed_over(path, taken) if path.is_dir() and not path.is_symlink() else [path] * path.is_file()
