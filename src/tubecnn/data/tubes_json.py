"""The ``tubecnn.tubes/1`` format, for annotations and predictions alike."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from tubecnn.data.json_file import read_json
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.files import write_atomically
from tubecnn.structures import Annotations, Array, Joints, Split, Tube, VideoRecord


class _Entry(BaseModel):
    # A mistyped optional key must not pass for an absent one.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _Tube(_Entry):
    label: str
    score: float | None = None
    start: NonNegativeInt
    boxes: Annotated[list[tuple[float, float, float, float]], Field(min_length=1)]
    frame_scores: list[float] | None = None


class _Video(_Entry):
    id: str
    path: str | None = None
    split: Split | None = None
    width: PositiveInt
    height: PositiveInt
    frames: PositiveInt
    label: str | None = None
    subject: str | None = None
    tubes: list[_Tube] = []
    joints: list[list[tuple[float, float]]] | None = None
    visible: list[list[bool]] | None = None

    @model_validator(mode="after")
    def _lengths_agree(self) -> "_Video":
        for tube in self.tubes:
            if tube.start + len(tube.boxes) > self.frames:
                raise ValueError(f"a tube of {self.id} runs past its {self.frames} frames, which count from 0")
            if tube.frame_scores is not None and len(tube.frame_scores) != len(tube.boxes):
                raise ValueError(f"a tube of {self.id} needs one frame score for each box")
        for name, rows in (("joints", self.joints), ("visible", self.visible)):
            if rows is not None and len(rows) != self.frames:
                raise ValueError(f"{self.id} has {self.frames} frames but {len(rows)} rows of {name}")
        return self


class _File(_Entry):
    format: Literal["tubecnn.tubes/1"]
    classes: list[str]
    joint_names: list[str] | None = None
    videos: list[_Video]

    @model_validator(mode="after")
    def _names_agree(self) -> "_File":
        for kind, names in (("class", self.classes), ("video id", [video.id for video in self.videos])):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"the {kind} {repeated[0]!r} occurs twice")
        count = len(self.joint_names or [])
        for video in self.videos:
            if video.label is not None and video.label not in self.classes:
                raise ValueError(f"{video.id} has the label {video.label!r}, which is not among the classes")
            if any(len(row) != count for rows in (video.joints, video.visible) for row in rows or []):
                raise ValueError(f"each frame of {video.id} needs one joint for each of the {count} joint_names")
        return self


def read_tubes(path: Path) -> Annotations:
    """A video with no split is for training."""
    file = read_json(path, _File, "a tubecnn.tubes/1 file")
    videos = []
    for video in file.videos:
        tubes = tuple(
            Tube(tube.label, tube.start, _array(tube.boxes), tube.score, _array(tube.frame_scores))
            for tube in video.tubes
        )
        if any((tube.boxes[:, 2:] < tube.boxes[:, :2]).any() for tube in tubes):
            raise UserError(f"{path}: a box of {video.id} has x2 < x1 or y2 < y1. Boxes are x1, y1, x2, y2.")
        joints = None if video.joints is None else Joints.all_visible(_array(video.joints))
        if joints is not None and video.visible is not None:
            joints = Joints(joints.points, np.array(video.visible))
        footage = None if video.path is None else VideoFile(path.parent / video.path)
        shape = (video.id, video.width, video.height, video.frames, video.split or "train")
        videos.append(VideoRecord(*shape, tubes, video.label, video.subject, footage, video.subject, joints))
    return Annotations(tuple(file.classes), tuple(videos), tuple(file.joint_names or ()))


def write_tubes(annotations: Annotations, path: Path) -> None:
    file = _File(
        format="tubecnn.tubes/1",
        classes=list(annotations.classes),
        joint_names=list(annotations.joint_names) or None,
        videos=[_entry(video, path.parent) for video in annotations.videos],
    )
    with write_atomically(path) as output:
        output.write(file.model_dump_json(exclude_none=True).encode())


def _entry(video: VideoRecord, folder: Path) -> _Video:
    file, joints = video.footage.path if video.footage else None, video.joints
    tubes = [
        _Tube(
            label=tube.label,
            score=tube.score,
            start=tube.start,
            boxes=_rounded(tube.boxes, 2),
            frame_scores=_rounded(tube.frame_scores, 6),
        )
        for tube in video.tubes
    ]
    return _Video(
        **{name: getattr(video, name) for name in ("id", "split", "width", "height", "frames", "label", "subject")},
        path=None if file is None else _relative(file, folder),
        tubes=tubes,
        joints=None if joints is None else _rounded(joints.points, 2),
        visible=None if joints is None or joints.visible.all() else joints.visible.tolist(),
    )


def _relative(file: Path, folder: Path) -> str:
    file, folder = file.resolve(), folder.resolve()
    # Windows has no relative path to another drive.
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _array(values: Any) -> Any:
    return None if values is None else np.array(values, dtype=np.float32)


def _rounded(values: Array | None, decimals: int) -> Any:
    return None if values is None else values.astype(float).round(decimals).tolist()
