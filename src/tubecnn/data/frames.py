"""From a stream of frames to batches of equal-length clips."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from tubecnn.errors import UserError
from tubecnn.settings import ClipLayout, ClipSettings
from tubecnn.structures import Array, EncoderDescription, Size, VideoRecord

Item = TypeVar("Item")

FRAMES = "frames"
# Clips are either {FRAMES: uint8 (N, T, H, W, 3)} or already encoded: {layer: (N, C, t, h, w)}.
Inputs = dict[str, Tensor]

# Small clips go through the encoder several at a time, up to this many pixels.
BATCH_PIXELS = 1_280_000


@dataclass(frozen=True)
class ClipBatch:
    """Consecutive clips of one video, and how many frames of each are real rather than padding."""

    inputs: Inputs
    lengths: list[int]


def batched(items: Iterable[Item], count: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, count)):
        yield batch


def windows(items: Iterable[Item], starts: Iterable[int], length: int) -> Iterator[list[Item]]:
    """``items[start : start + length]`` for each of the rising ``starts``, holding one window at a time."""
    numbered = enumerate(items)
    held: deque[tuple[int, Item]] = deque(maxlen=length)
    for start in starts:
        held.extend(islice(numbered, start + length - (held[-1][0] + 1 if held else 0)))
        yield [item for index, item in held if index >= start]
    deque(numbered, maxlen=0)  # a producer may check its length only at its end


def clip_starts(frames: int, length: int, layout: ClipLayout, step: int = 1) -> list[int]:
    """Where JDD's clips begin, at multiples of ``step``. A video shorter than a clip has one, padded."""
    last = max(0, frames - length)
    if layout == "adjacent":
        starts = list(range(0, frames, length))
    elif layout == "three":
        starts = [0, last // 2, last]
    else:
        # The last clip ends with the video, so that no frame is left out.
        starts = [*range(0, last, max(1, length // 2)), last]
    return sorted({start // step * step for start in starts})


def clips_per_batch(clip: ClipSettings) -> int:
    return max(1, BATCH_PIXELS // (clip.length * clip.size[0] * clip.size[1]))


def resize(frame: Array, size: Size) -> Array:
    """Stretch a frame (H, W, 3) to ``size``."""
    if frame.shape[:2] == size:
        return frame
    return np.asarray(Image.fromarray(frame).resize(size[::-1], Image.Resampling.BILINEAR))


def annotated_frames(video: VideoRecord, size: Size) -> Generator[Array, None, None]:
    """Yield a dataset video's frames at ``size``, refusing footage that its annotations do not describe."""
    assert video.footage is not None
    name = video.footage.path or video.id
    remedy = "Its boxes would land in the wrong place: replace the video with an intact, unedited copy."
    count = 0
    for count, frame in enumerate(video.footage.frames(), start=1):
        if frame.shape[:2] != video.size:
            raise UserError(
                f"{name} is {frame.shape[1]}x{frame.shape[0]}, but its annotations are for "
                f"{video.width}x{video.height}. {remedy}"
            )
        if count <= video.frames:
            yield resize(frame, size)
    if count != video.frames:
        raise UserError(f"{name} has {count} frames, but its annotations are for {video.frames}. {remedy}")


def pad_clip(frames: Array, length: int, encoder: EncoderDescription) -> Array:
    """Extend frames (n, H, W, 3) to ``length``.

    The paper pads with zeros, which is the mean colour before preprocessing. A frame-wise encoder gets
    the last frame that it looks at instead, so that the padding's features are real ones.
    """
    missing = length - len(frames)
    if missing == 0:
        return frames
    if encoder.frame_wise:
        filler = frames[:: encoder.frame_step][-1]
    else:
        mean = np.round(encoder.preprocessing.mean).clip(0, 255).astype(np.uint8)
        filler = mean if encoder.preprocessing.order == "rgb" else mean[::-1]
    return np.concatenate([frames, np.broadcast_to(filler, (missing, *frames.shape[1:]))])


def cut_clips(frames: Iterable[Array], clip: ClipSettings, encoder: EncoderDescription) -> Iterator[ClipBatch]:
    """Cut resized frames (H, W, 3) into clips that do not overlap."""
    for clips in batched(batched(frames, clip.length), clips_per_batch(clip)):
        padded = np.stack([pad_clip(np.stack(real), clip.length, encoder) for real in clips])
        yield ClipBatch({FRAMES: torch.from_numpy(padded)}, [len(real) for real in clips])
