"""Training samples for the TPN: single clips."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import default_collate

from tubecnn.data.frames import Inputs
from tubecnn.data.samples import Draw, Samples, place_tubes, training_starts
from tubecnn.data.sources import ClipSource
from tubecnn.ops.boxes import flip_boxes
from tubecnn.structures import Array, VideoRecord


class ClipSample(NamedTuple):
    """A clip with its true ``boxes`` (G, T, 4), where they are ``present`` (G, T), which frames are ``real`` (T,),
    and the boxes of its ``hard`` negatives (H, 4). A batch has a leading N on each, and is padded with zeros."""

    inputs: Inputs
    boxes: Tensor
    present: Tensor
    real: Tensor
    hard: Tensor


class HardClip(NamedTuple):
    """A clip without action, the TPN's top ``score`` on it, and its best ``boxes`` in the resized clip's pixels."""

    video: str
    start: int
    score: float
    boxes: list[list[float]]


class ClipSamples(Samples):
    """Overlapping clips from anywhere in a video; one with no action is a valid negative.

    Args:
        positive: Draw only clips that have an action.
        pool, extra: Each batch gets ``extra`` more clips from the ``pool``, if that has any.
    """

    def __init__(
        self,
        videos: Sequence[VideoRecord],
        source: ClipSource,
        flip: bool,
        positive: bool = False,
        pool: Sequence[HardClip] = (),
        extra: int = 0,
    ) -> None:
        self.videos = videos
        self.named = {video.id: video for video in videos}
        self.source = source
        self.flip = flip
        self.pool = pool
        self.extra = extra if pool else 0
        self.starts = [training_starts(video, source) for video in videos]
        for index, (video, starts) in enumerate(zip(videos, self.starts, strict=True)):
            acting, ignored = _contents(video, starts, source.clip.length)
            self.starts[index] = starts[acting if positive else acting | ~ignored]
        self.weights = np.array([len(starts) for starts in self.starts])

    def __getitem__(self, draw: Draw) -> ClipSample:
        random = np.random.default_rng(draw[1])
        return self._sample(self.videos[draw[0]], int(random.choice(self.starts[draw[0]])), [], random)

    def __getitems__(self, draws: list[Draw]) -> list[ClipSample]:
        random = np.random.default_rng([seed for _, seed in draws])
        hard = [self.pool[int(random.integers(len(self.pool)))] for _ in range(self.extra)]
        return [self[draw] for draw in draws] + [
            self._sample(self.named[c.video], c.start, c.boxes, random) for c in hard
        ]

    def _sample(
        self, video: VideoRecord, start: int, hard: list[list[float]], random: np.random.Generator
    ) -> ClipSample:
        flip = self.flip and random.random() < 0.5
        frames = start + np.arange(self.source.clip.length)
        inputs = self.source.read(video, [start], flip, self.source.encoder.layers)
        boxes, present = place_tubes(video.tubes, frames, video, self.source, flip)
        inside, negatives = present.any(dim=1), torch.tensor(hard).view(-1, 4)
        return ClipSample(
            {name: value[0] for name, value in inputs.items()},
            boxes[inside],
            present[inside],
            torch.from_numpy(frames < video.frames),
            flip_boxes(negatives, self.source.clip.size[1]) if flip else negatives,
        )

    @staticmethod
    def collate(samples: list[ClipSample]) -> ClipSample:
        inputs, boxes, present, real, hard = zip(*samples, strict=True)

        def padded(tensors: Sequence[Tensor]) -> Tensor:
            # A spare row keeps G above zero in a batch with no action.
            spare = tensors[0].new_zeros(1, *tensors[0].shape[1:])
            return pad_sequence([*tensors, spare], batch_first=True)[:-1]

        return ClipSample(
            default_collate(list(inputs)), padded(boxes), padded(present), torch.stack(real), padded(hard)
        )


def negative_starts(video: VideoRecord, length: int) -> list[int]:
    """Of the clips that testing would cut, those that certainly have no action."""
    starts = np.arange(0, video.frames, length)
    acting, ignored = _contents(video, starts, length)
    return starts[~acting & ~ignored].tolist()


def _contents(video: VideoRecord, starts: Array, length: int) -> tuple[Array, Array]:
    """Whether each clip touches a tube, and whether it touches a span to be ignored."""
    acting = np.zeros(len(starts), dtype=bool)
    for tube in video.tubes:
        acting |= (starts < tube.stop) & (starts + length > tube.start)
    return acting, video.ignored(np.add.outer(starts, np.arange(length))).max(axis=1)
