"""A user's own videos, described by a ``tubes.json``."""

from pathlib import Path

from pydantic import validate_call

from tubecnn.data.tubes_json import read_tubes
from tubecnn.errors import UserError
from tubecnn.structures import Annotations


@validate_call
def read_custom(root: Path) -> Annotations:
    file = root.expanduser() / "tubes.json"
    annotations = read_tubes(file)
    for video in annotations.videos:
        path = video.footage.path if video.footage else None
        if path is None or not path.is_file():
            cause = "has no path" if path is None else f"is not at {path}"
            raise UserError(f"{file}: the video {video.id} {cause}. A path is relative to that file.")
    return annotations
