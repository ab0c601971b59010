"""The ``tubecnn.tubes/1`` format, for annotations and predictions alike."""

import json
import os
from pathlib import Path
from typing import Any

from tubecnn.files import write_atomically
from tubecnn.structures import Annotations, Array, Tube, VideoRecord

FORMAT = "tubecnn.tubes/1"


def write_tubes(annotations: Annotations, path: Path) -> None:
    videos = [_video(video, path.parent) for video in annotations.videos]
    content = {"format": FORMAT, "classes": annotations.classes, "videos": videos}
    with write_atomically(path) as file:
        file.write(json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode())


def _video(video: VideoRecord, folder: Path) -> dict[str, Any]:
    file = video.footage.path if video.footage else None
    return _without_gaps(
        id=video.id,
        path=file and Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix(),
        split=video.split,
        width=video.width,
        height=video.height,
        frames=video.frames,
        label=video.label,
        tubes=[_tube(tube) for tube in video.tubes],
    )


def _tube(tube: Tube) -> dict[str, Any]:
    return _without_gaps(
        label=tube.label,
        score=tube.score,
        start=tube.start,
        boxes=_rounded(tube.boxes, 2),
        frame_scores=_rounded(tube.frame_scores, 6),
        joints=_rounded(tube.joints, 2),
    )


def _rounded(values: Array | None, decimals: int) -> Any:
    return None if values is None else values.astype(float).round(decimals).tolist()


def _without_gaps(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
