"""The ``tubecnn.tubes/1`` format, for annotations and predictions alike.

Only its shape is checked here. Whether tubes fit their videos is for ``checks``, which lists every problem.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from tubecnn.data.json_file import read_json
from tubecnn.data.limits import MAX_CLASSES, MAX_FRAMES, MAX_SIDE, MAX_VIDEOS
from tubecnn.data.media import relative_path
from tubecnn.data.video import footage_at
from tubecnn.files import write_atomically
from tubecnn.structures import Annotations, Array, Joints, Span, Split, Tube, VideoRecord

Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]


class _Entry(BaseModel):
    # A mistyped optional key must not pass for an absent one.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Tube(_Entry):
    label: str
    score: float | None = None
    start: Annotated[int, Field(ge=0, le=MAX_FRAMES)]
    start_time: float | None = None
    end_time: float | None = None
    boxes: Annotated[list[tuple[float, float, float, float]], Field(min_length=1)]
    frame_scores: list[float] | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> "_Tube":
        if self.frame_scores is not None and len(self.frame_scores) != len(self.boxes):
            raise ValueError("a tube needs one frame score for each box")
        if (self.start_time is None) != (self.end_time is None):
            raise ValueError("give both start_time and end_time, or neither")
        return self


class _Span(_Entry):
    label: str | None = None
    score: float | None = None
    start_time: float
    end_time: float
    ignore: bool | None = None

    @model_validator(mode="after")
    def _has_a_meaning(self) -> "_Span":
        if self.label is None and not self.ignore:
            raise ValueError('a span needs a label, or "ignore": true')
        if self.end_time < self.start_time:
            raise ValueError("a span ends before it starts")
        return self


class _Video(_Entry):
    id: str
    path: str | None = None
    split: Split | None = None
    width: Side | None = None
    height: Side | None = None
    frames: Annotated[int, Field(gt=0, le=MAX_FRAMES)] | None = None
    fps: PositiveFloat | None = None
    label: str | None = None
    score: float | None = None
    subject: str | None = None
    group: str | None = None
    tubes: list[_Tube] = []
    spans: list[_Span] | None = None
    joints: list[list[tuple[float, float]]] | None = None
    visible: list[list[bool]] | None = None

    @model_validator(mode="after")
    def _parts_agree(self) -> "_Video":
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        if self.visible is not None and len(self.visible) != len(self.joints or ()):
            raise ValueError(
                f"{self.id} has {len(self.joints or ())} rows of joints but {len(self.visible)} of visible"
            )
        return self


class _File(_Entry):
    format: Literal["tubecnn.tubes/1"]
    classes: Annotated[list[str], Field(max_length=MAX_CLASSES)]
    joint_names: list[str] | None = None
    videos: Annotated[list[_Video], Field(max_length=MAX_VIDEOS)]

    @model_validator(mode="after")
    def _names_agree(self) -> "_File":
        if repeated := [name for name, count in Counter(self.classes).items() if count > 1]:
            raise ValueError(f"the class {repeated[0]!r} occurs twice")
        count = len(self.joint_names or [])
        for video in self.videos:
            if any(len(row) != count for rows in (video.joints, video.visible) for row in rows or []):
                raise ValueError(f"each frame of {video.id} needs one joint for each of the {count} joint_names")
        return self


def read_tubes(path: Path) -> Annotations:
    file = read_json(path, _File, "a tubecnn.tubes/1 file")
    videos = tuple(_record(video, path.parent) for video in file.videos)
    return Annotations(tuple(file.classes), videos, tuple(file.joint_names or ()))


def write_tubes(annotations: Annotations, path: Path) -> None:
    file = _File(
        format="tubecnn.tubes/1",
        classes=list(annotations.classes),
        joint_names=list(annotations.joint_names) or None,
        videos=[_entry(video, path.parent) for video in annotations.videos],
    )
    with write_atomically(path) as output:
        output.write(file.model_dump_json(exclude_none=True).encode())


def _record(video: _Video, folder: Path) -> VideoRecord:
    tubes = []
    for tube in video.tubes:
        seconds = None if tube.start_time is None or tube.end_time is None else (tube.start_time, tube.end_time)
        tubes.append(Tube(tube.label, tube.start, _array(tube.boxes), tube.score, _array(tube.frame_scores), seconds))
    joints = Joints.all_visible(_array(video.joints)) if video.joints else None
    if joints is not None and video.visible is not None:
        joints = Joints(joints.points, np.array(video.visible))
    return VideoRecord(
        video.id,
        video.width or 0,
        video.height or 0,
        video.frames or 0,
        video.split,
        tuple(tubes),
        video.label,
        group=video.group or video.subject,
        footage=None if video.path is None else footage_at(folder / video.path.replace("\\", "/")),
        subject=video.subject,
        joints=joints,
        spans=tuple(Span(None if s.ignore else s.label, s.start_time, s.end_time, s.score) for s in video.spans or ()),
        fps=video.fps,
        score=video.score,
    )


def _entry(video: VideoRecord, folder: Path) -> _Video:
    file, joints = video.footage.path if video.footage else None, video.joints
    tubes = [
        _Tube(
            label=tube.label,
            score=tube.score,
            start=tube.start,
            start_time=tube.seconds and round(tube.seconds[0], 6),
            end_time=tube.seconds and round(tube.seconds[1], 6),
            boxes=_rounded(tube.boxes, 2),
            frame_scores=_rounded(tube.frame_scores, 6),
        )
        for tube in video.tubes
    ]
    spans = [
        _Span(label=s.label, score=s.score, start_time=s.start, end_time=s.stop, ignore=s.label is None or None)
        for s in video.spans
    ]
    return _Video(
        id=video.id,
        split=video.split,
        label=video.label,
        score=video.score,
        subject=video.subject,
        width=video.width or None,
        height=video.height or None,
        frames=video.frames or None,
        fps=video.fps and round(video.fps, 6),
        group=None if video.group == video.subject else video.group,
        path=None if file is None else relative_path(file, folder),
        tubes=tubes,
        spans=spans or None,
        joints=None if joints is None else _rounded(joints.points, 2),
        visible=None if joints is None or joints.visible.all() else joints.visible.tolist(),
    )


def _array(values: Any) -> Any:
    return None if values is None else np.array(values, dtype=np.float32)


def _rounded(values: Array | None, decimals: int) -> Any:
    return None if values is None else values.astype(float).round(decimals).tolist()
