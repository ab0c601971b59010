"""Training samples: single clips for the TPN, and a video's tubes for recognition.

A sample is drawn from ``(video index, seed)`` alone, so workers and resumed runs cannot change it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate

from tubecnn.data.frames import Inputs
from tubecnn.data.sources import ClipSource
from tubecnn.ops.boxes import box_iou, flip_boxes
from tubecnn.ops.tubes import boxes_at
from tubecnn.settings import RecognitionTraining
from tubecnn.structures import Array, Tube, VideoRecord

Draw = tuple[int, int]


class Samples(Dataset[Any]):
    """Items are taken by ``Draw``; ``weights`` (videos,) says how often each video is to be drawn."""

    weights: Array

    @staticmethod
    def collate(samples: list[Any]) -> Any:
        return default_collate(samples)


class ClipSample(NamedTuple):
    """A clip with its true ``boxes`` (G, T, 4), where they are ``present`` (G, T), and which frames are
    ``real`` (T,). A batch has a leading N on each."""

    inputs: Inputs
    boxes: Tensor
    present: Tensor
    real: Tensor


class TubeSample(NamedTuple):
    """``n`` clips of a video with tubes' ``boxes`` (K, n, T, 4), ``present`` (K, n, T) and ``classes`` (K,)."""

    inputs: Inputs
    boxes: Tensor
    present: Tensor
    classes: Tensor


class ClipSamples(Samples):
    """Overlapping clips from anywhere in a video; one with no action is a valid negative."""

    def __init__(self, videos: Sequence[VideoRecord], source: ClipSource, flip: bool) -> None:
        self.videos = videos
        self.source = source
        self.flip = flip
        self.weights = np.array([len(training_starts(video, self.source)) for video in videos])

    def __getitem__(self, draw: Draw) -> ClipSample:
        video, random = self.videos[draw[0]], np.random.default_rng(draw[1])
        start = int(random.choice(training_starts(video, self.source)))
        flip = self.flip and random.random() < 0.5
        frames = start + np.arange(self.source.clip.length)
        inputs = self.source.read(video, [start], flip, self.source.encoder.layers)
        boxes, present = _place(video.tubes, frames, video, self.source, flip)
        inside = present.any(dim=1)
        clip = {name: value[0] for name, value in inputs.items()}
        return ClipSample(clip, boxes[inside], present[inside], torch.from_numpy(frames < video.frames))

    @staticmethod
    def collate(samples: list[ClipSample]) -> ClipSample:
        inputs, boxes, present, real = zip(*samples, strict=True)

        def padded(tensors: Sequence[Tensor]) -> Tensor:
            # A spare row keeps G above zero in a batch with no action.
            spare = tensors[0].new_zeros(1, *tensors[0].shape[1:])
            return pad_sequence([*tensors, spare], batch_first=True)[:-1]

        return ClipSample(default_collate(list(inputs)), padded(boxes), padded(present), torch.stack(real))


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
        boxes, present = _place(tubes, frames, video, self.source, flip)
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


def training_starts(video: VideoRecord, source: ClipSource) -> Array:
    """Every full clip, and the padded one that testing ends with."""
    length = source.clip.length
    full = np.arange(0, video.frames - length + 1, source.encoder.frame_step)
    return np.union1d(full, [(video.frames - 1) // length * length])


def _place(
    tubes: Sequence[Tube], frames: Array, video: VideoRecord, source: ClipSource, flip: bool
) -> tuple[Tensor, Tensor]:
    """``boxes_at``, in the pixels of the resized and perhaps mirrored clip."""
    boxes, present = boxes_at(tubes, frames)
    height, width = source.clip.size
    boxes = boxes * torch.tensor([width / video.width, height / video.height] * 2)
    return flip_boxes(boxes, width) if flip else boxes, present
