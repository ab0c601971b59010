"""Training samples for recognition: a video's tubes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.frames import Inputs
from tubecnn.data.samples import Draw, Samples, place_tubes
from tubecnn.data.sources import ClipSource
from tubecnn.ops.boxes import box_iou
from tubecnn.settings import RecognitionTraining
from tubecnn.structures import Array, Tube, VideoRecord


class TubeSample(NamedTuple):
    """``n`` clips of a video with tubes' ``boxes`` (K, n, T, 4), ``present`` (K, n, T) and ``classes`` (K,)."""

    inputs: Inputs
    boxes: Tensor
    present: Tensor
    classes: Tensor


class TubeSamples(Samples):
    """A video's true tubes and linked proposals, on at most ``max_clips`` clips along one of them.

    A proposal is labelled by its tube IoU on those clips, since they are all that the network sees of it.
    """

    def __init__(
        self,
        videos: Sequence[VideoRecord],
        proposals: Mapping[str, Sequence[Tube]],
        classes: Sequence[str],
        source: ClipSource,
        settings: RecognitionTraining,
    ) -> None:
        self.videos = [video for video in videos if video.tubes or proposals.get(video.id)]
        self.proposals = proposals
        self.classes = list(classes)
        self.source = source
        self.settings = settings
        self.weights = np.ones(len(self.videos))

    def __getitem__(self, draw: Draw) -> TubeSample:
        video, random = self.videos[draw[0]], np.random.default_rng(draw[1])
        tubes = [*video.tubes, *self.proposals.get(video.id, ())]
        # Mostly follow a true tube; otherwise any, so that false proposals elsewhere are seen too.
        choices = video.tubes if video.tubes and random.random() < 0.75 else tubes
        starts = self._starts(choices[random.integers(len(choices))], random)
        flip = self.settings.flip and random.random() < 0.5
        frames = np.add.outer(starts, np.arange(self.source.clip.length))
        boxes, present = place_tubes(tubes, frames, video, self.source, flip)
        inside = present.flatten(1).any(dim=1)
        classes = self._classes(video, boxes.flatten(1, 2), present.flatten(1))
        inputs = self.source.read(video, starts.tolist(), flip, [self.source.encoder.top])
        return TubeSample(inputs, boxes[inside], present[inside], classes[inside])

    def _starts(self, tube: Tube, random: np.random.Generator) -> Array:
        """Clips on a randomly shifted grid, one from each of ``max_clips`` equal parts of the tube."""
        length, step = self.source.clip.length, self.source.encoder.frame_step
        first = max(0, tube.start - int(random.integers(length))) // step * step
        grid = np.arange(first, tube.stop, length)
        grid = grid[grid + length > tube.start]
        parts = np.array_split(grid, min(len(grid), self.settings.max_clips))
        return np.array([random.choice(part) for part in parts])

    def _classes(self, video: VideoRecord, boxes: Tensor, present: Tensor) -> Tensor:
        """Classes (K,) of tubes (K, F, 4) whose first rows are the truth; background is the last class."""
        count, background = len(video.tubes), len(self.classes)
        if not count:
            return torch.full((len(boxes),), background)
        spanned = (present[:, None] | present[:count]).sum(dim=2).clamp(min=1)
        overlap, nearest = (box_iou(boxes[:, None], boxes[:count]).sum(dim=2) / spanned).max(dim=1)
        true_classes = torch.tensor([self.classes.index(tube.label) for tube in video.tubes])
        proposed = torch.where(overlap >= self.settings.foreground_iou, true_classes[nearest], background)
        return torch.cat([true_classes, proposed[count:]])

    @staticmethod
    def collate(samples: list[TubeSample]) -> list[TubeSample]:
        return samples
