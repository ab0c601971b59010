"""The types that every layer speaks.

Frames count from 0. A box is ``x1, y1, x2, y2`` in continuous pixels of the upright video, far edge
exclusive. A size is ``(height, width)``.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]
Split = Literal["train", "val", "test"]
Part = Literal["boxes", "joints"]  # what a model may need of a dataset

PROPOSAL = "action"  # the label of a tube that has not been classified


@dataclass(frozen=True, eq=False)
class Tube:
    """One actor doing one action, as ground truth or as a detection.

    Attributes:
        label: The class name.
        start: The first frame.
        boxes: (T, 4), one box for each frame from ``start`` on.
        score: The confidence; ``None`` in ground truth.
        frame_scores: (T,), ranks the boxes in frame-mAP in place of ``score``.
    """

    label: str
    start: int
    boxes: Array
    score: float | None = None
    frame_scores: Array | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def stop(self) -> int:
        """One past the last frame."""
        return self.start + len(self.boxes)

    def resized(self, old: Size, new: Size) -> "Tube":
        """The same tube in a picture resized from ``old`` to ``new``."""
        scale = np.array([new[1] / old[1], new[0] / old[0]], dtype=np.float32)
        return replace(self, boxes=self.boxes * np.tile(scale, 2))


@dataclass(frozen=True, eq=False)
class Joints:
    """The body joints of a video's main actor, in every frame.

    Attributes:
        points: (T, J, 2), ``x, y`` in continuous pixels; they may lie outside the picture.
        visible: (T, J); the point of a joint that is not visible may be anywhere.
    """

    points: Array
    visible: Array

    @classmethod
    def all_visible(cls, points: Array) -> "Joints":
        return cls(points.astype(np.float32), np.ones(points.shape[:2], dtype=bool))


class Footage(Protocol):
    """Where a video's pictures come from."""

    @property
    def path(self) -> Path | None:
        """The file, if there is one."""

    def frames(self) -> Generator[Array, None, None]:
        """Yield upright RGB uint8 frames (H, W, 3) in order."""

    def fingerprint(self) -> str:
        """Text that changes whenever the frames would."""


@dataclass(frozen=True, eq=False)
class VideoRecord:
    """A video with its true or detected tubes.

    Attributes:
        label: The class of the whole video, where it has one.
        group: Shared by videos cut from one source, which validation must not separate.
        subject: Who acts, for leave-one-subject-out testing.
    """

    id: str
    width: int
    height: int
    frames: int
    split: Split = "test"
    tubes: tuple[Tube, ...] = ()
    label: str | None = None
    group: str | None = None
    footage: Footage | None = None
    subject: str | None = None
    joints: Joints | None = None

    @property
    def size(self) -> Size:
        return self.height, self.width


@dataclass(frozen=True, eq=False)
class Annotations:
    """A dataset's ground truth, or a system's predictions for it.

    Attributes:
        joint_names: One for each joint; "left" and "right" in them pair the joints that mirror.
    """

    classes: tuple[str, ...]
    videos: tuple[VideoRecord, ...]
    joint_names: tuple[str, ...] = ()

    def split(self, name: Split) -> list[VideoRecord]:
        return [video for video in self.videos if video.split == name]


@dataclass(frozen=True)
class Preprocessing:
    """How RGB values from 0 to 255 become an encoder's input: reorder, subtract ``mean``, divide by ``std``."""

    mean: tuple[float, float, float]
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    order: Literal["rgb", "bgr"] = "rgb"


@dataclass(frozen=True)
class CubeGeometry:
    """A feature cube's channels and place: along t, y and x, cell ``i`` is centred on input index
    ``offset + stride * i``."""

    channels: int
    stride: tuple[int, int, int]
    offset: tuple[float, float, float]


@dataclass(frozen=True)
class EncoderDescription:
    """All that the heads and the data layer may know of an encoder.

    Attributes:
        top: The cube that proposals and recognition read.
        skip: The cube of temporal skip pooling, if any.
        frame_wise: Whether a slice of a cube depends on one frame alone.
    """

    preprocessing: Preprocessing
    cubes: Mapping[str, CubeGeometry]
    top: str
    skip: str | None
    frame_wise: bool

    @property
    def layers(self) -> tuple[str, ...]:
        """The cubes that have a role."""
        return (self.top,) if self.skip in (None, self.top) else (str(self.skip), self.top)

    @property
    def frame_step(self) -> int:
        """The encoder looks at every ``frame_step``-th frame of a clip."""
        return self.cubes[self.top].stride[0] if self.frame_wise else 1
