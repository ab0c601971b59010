"""The types that every layer speaks.

Frames count from 0. A box is ``x1, y1, x2, y2`` in continuous pixels of the upright video, far edge
exclusive. A size is ``(height, width)``.
"""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]
Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Part = Literal["boxes", "joints", "all"]  # what a command may need of a dataset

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
        seconds: When a detection starts and ends, by the video's own timestamps.
    """

    label: str
    start: int
    boxes: Array
    score: float | None = None
    frame_scores: Array | None = None
    seconds: tuple[float, float] | None = None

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


@dataclass(frozen=True)
class Span:
    """A stretch of time without boxes, in seconds. With no ``label`` it is to be ignored: neither action nor its
    absence."""

    label: str | None
    start: float
    stop: float
    score: float | None = None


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


class Measures(NamedTuple):
    """What decoding shows of a video; ``fps`` is its mean rate, or 0 where frames have no times."""

    width: int
    height: int
    frames: int
    fps: float


class Footage(Protocol):
    """Where a video's pictures come from."""

    @property
    def path(self) -> Path | None:
        """The file, if there is one."""

    def frames(self) -> Generator[Array, None, None]:
        """Yield upright RGB uint8 frames (H, W, 3) in order."""

    def fingerprint(self) -> str:
        """Text that changes whenever the frames would."""

    def measure(self) -> Measures:
        """Read it to its end, since headers cannot be trusted."""


@dataclass(frozen=True, eq=False)
class VideoRecord:
    """A video with its true or detected tubes.

    Attributes:
        width, height, frames: 0 until the footage is measured, where the annotations do not give them.
        split: ``None`` where the annotations do not give it.
        label: The class of the whole video, where it has one.
        score: Of that label, from a model that labels whole videos.
        group: Shared by videos cut from one source, which validation must not separate.
        subject: Who acts, for leave-one-subject-out testing.
    """

    id: str
    width: int = 0
    height: int = 0
    frames: int = 0
    split: Split | None = "test"
    tubes: tuple[Tube, ...] = ()
    label: str | None = None
    group: str | None = None
    footage: Footage | None = None
    subject: str | None = None
    joints: Joints | None = None
    spans: tuple[Span, ...] = ()
    fps: float | None = None
    score: float | None = None

    @property
    def size(self) -> Size:
        return self.height, self.width

    @property
    def classes(self) -> set[str]:
        """Every class that it shows."""
        names = [self.label, *(tube.label for tube in self.tubes), *(span.label for span in self.spans)]
        return {name for name in names if name is not None}

    @property
    def located(self) -> bool:
        """False if it shows an action but has no boxes, so that nothing says where a detection is wrong."""
        return bool(self.tubes) or not self.classes

    def ignored(self, frames: Array) -> Array:
        """Which of ``frames`` (...) touch a span that is to be ignored."""
        mask = np.zeros(frames.shape, dtype=bool)
        for span in self.spans:
            if span.label is None and self.fps:
                mask |= (frames + 1 > span.start * self.fps) & (frames < span.stop * self.fps)
        return mask

    def whole(self, label: str = PROPOSAL) -> Tube:
        """The tube that fills every frame."""
        return Tube(label, 0, np.tile(np.array([0, 0, self.width, self.height], dtype=np.float32), (self.frames, 1)))


@dataclass(frozen=True)
class Problem:
    """Something wrong with one video of a dataset. An error stops training; the rest were dealt with."""

    video: str
    kind: str
    detail: str
    error: bool = True


@dataclass(frozen=True, eq=False)
class Annotations:
    """A dataset's ground truth, or a system's predictions for it.

    Attributes:
        joint_names: One for each joint; "left" and "right" in them pair the joints that mirror.
        layout: Where to get an official dataset and how it unpacks; ``None`` for any other data.
        problems: What reading and checking have found so far.
        unofficial: The videos of an official dataset whose boxes are a user's own.
    """

    classes: tuple[str, ...]
    videos: tuple[VideoRecord, ...]
    joint_names: tuple[str, ...] = ()
    layout: str | None = None
    problems: tuple[Problem, ...] = ()
    unofficial: frozenset[str] = frozenset()

    def is_official(self, video: VideoRecord) -> bool:
        return self.layout is not None and video.id not in self.unofficial

    def split(self, name: Split) -> list[VideoRecord]:
        return [video for video in self.videos if video.split == name]

    def with_videos(self, videos: Iterable[VideoRecord]) -> "Annotations":
        """Only these videos, without the problems of the others."""
        kept = tuple(videos)
        dropped = {video.id for video in self.videos} - {video.id for video in kept}
        return replace(self, videos=kept, problems=tuple(p for p in self.problems if p.video not in dropped))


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


def common_label(tubes: Iterable[Tube | Span]) -> str | None:
    """The class of a video with these actions: theirs, if they all have the same."""
    labels = {tube.label for tube in tubes} - {None}
    return labels.pop() if len(labels) == 1 else None
