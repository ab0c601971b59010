"""Showing any video to a model the way its training videos looked, and mapping its tubes back."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from tubecnn.data.frames import ClipBatch, cut_clips, resize
from tubecnn.data.video import VideoFile, aspect_and_rate, timed_frames
from tubecnn.ops.interpolation import interpolate
from tubecnn.settings import ClipSettings, Habitat
from tubecnn.structures import Array, EncoderDescription, Footage, Size, Tube

ASPECT_TOLERANCE = 1.4  # a model of 4:3 video takes 16:9 stretched, which keeps more detail than bars would
RATE_TOLERANCE = 1.5
MAX_REPEATS = 4  # of a slow video's frames


class Adaptation(NamedTuple):
    """The share of the model's height and width that the picture fills, and the video's frames to each of its."""

    fill: tuple[float, float]
    stride: float


UNCHANGED = Adaptation((1.0, 1.0), 1.0)


def adaptation(habitat: Habitat | None, aspect: float, fps: float | None) -> Adaptation:
    """A video unlike the training videos gets bars at its sides, and has frames skipped or repeated."""
    if habitat is None:
        return UNCHANGED
    wider = _excess(aspect, habitat.aspect, ASPECT_TOLERANCE)
    faster = _excess(fps, habitat.fps, RATE_TOLERANCE) if fps and habitat.fps else 1.0
    stride = round(faster) if faster >= 1 else 1 / min(round(1 / faster), MAX_REPEATS)
    return Adaptation((min(1.0, 1 / wider), min(1.0, wider)), stride)


def _excess(value: float, known: tuple[float, float], tolerance: float) -> float:
    """The ratio of ``value`` to the nearest known one, or 1 if that is within ``tolerance``."""
    ratio = value / min(max(value, known[0]), known[1])
    return 1.0 if 1 / tolerance <= ratio <= tolerance else ratio


class Playback:
    """One pass over a video. Its ``size`` is known at once; ``frames`` and ``times`` once ``clips`` has ended."""

    def __init__(
        self,
        footage: Footage,
        clip: ClipSettings,
        encoder: EncoderDescription,
        habitat: Habitat | None,
        fps: float | None,
    ) -> None:
        self.clip = clip
        self.encoder = encoder
        self.on_frame: Callable[[], object] = lambda: None
        self.timed = isinstance(footage, VideoFile) or fps is not None
        frames = timed_frames(footage, fps)
        first = next(frames)
        self._frames = chain([first], frames)
        self._ends = array("d", [0.0])
        self.size: Size = first.size
        fill, self.stride = adaptation(habitat, *aspect_and_rate(footage, self.size, fps))
        self._inner: Size = max(1, round(fill[0] * clip.size[0])), max(1, round(fill[1] * clip.size[1]))
        self._corner = (clip.size[0] - self._inner[0]) // 2, (clip.size[1] - self._inner[1]) // 2

    @property
    def frames(self) -> int:
        return len(self._ends) - 1

    @property
    def times(self) -> Array | None:
        """When each frame starts, and the last one ends (frames + 1,); ``None`` for frames without a rate."""
        return np.array(self._ends) if self.timed else None

    def clips(self) -> Iterator[ClipBatch]:
        return cut_clips(self._pictures(), self.clip, self.encoder)

    def restore(self, tubes: list[Tube]) -> list[Tube]:
        """From the model's pixels and frames to the video's own, less the tubes that lie in the bars."""
        restored = []
        for tube in tubes:
            boxes = tube.boxes - np.tile(self._corner[::-1], 2).astype(np.float32)
            boxes = boxes.clip(0, self._inner[::-1] * 2).astype(np.float32)
            if 2 * (boxes[:, 2:] > boxes[:, :2]).all(axis=1).sum() <= len(boxes):
                continue
            boxes[:, :2] = np.minimum(boxes[:, :2], np.subtract(self._inner[::-1], 0.5))
            boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 0.5)
            start, stop = int(tube.start * self.stride), min(int(np.ceil(tube.stop * self.stride)), self.frames)
            if self.stride != 1:
                shown = (tube.start + np.arange(len(tube))) * self.stride
                boxes = interpolate(shown, boxes, np.arange(start, stop))
            seconds = (self._ends[start], self._ends[stop]) if self.timed else None
            restored.append(replace(tube, start=start, boxes=boxes, seconds=seconds).resized(self._inner, self.size))
        return restored

    def _pictures(self) -> Iterator[Array]:
        shown, picture = 0, np.zeros(0)
        for index, frame in enumerate(self._frames):
            self._ends.append(frame.time + frame.duration)
            self.on_frame()
            while int(shown * self.stride + 1e-9) == index:
                if shown % self.encoder.frame_step == 0:  # the encoder would not look at the others
                    picture = self._fitted(frame.picture())
                shown += 1
                yield picture

    def _fitted(self, picture: Array) -> Array:
        picture = resize(picture, self._inner)
        if self._inner == self.clip.size:
            return picture
        bars = [
            (near, side - near - inner)
            for near, side, inner in zip(self._corner, self.clip.size, self._inner, strict=True)
        ]
        return np.pad(picture, [*bars, (0, 0)])
