"""What all kinds of training sample share.

A sample is drawn from ``(video index, seed)`` alone, so workers and resumed runs cannot change it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from tubecnn.data.sources import ClipSource
from tubecnn.ops.boxes import flip_boxes
from tubecnn.ops.tubes import boxes_at
from tubecnn.structures import Array, Tube, VideoRecord

Draw = tuple[int, int]


class Samples(Dataset[Any]):
    """Items are taken by ``Draw``; ``weights`` (videos,) says how often each video is to be drawn."""

    weights: Array

    @staticmethod
    def collate(samples: list[Any]) -> Any:
        return default_collate(samples)


def training_starts(video: VideoRecord, source: ClipSource) -> Array:
    """Every full clip, and the padded one that testing ends with."""
    length = source.clip.length
    full = np.arange(0, video.frames - length + 1, source.encoder.frame_step)
    return np.union1d(full, [(video.frames - 1) // length * length])


def place_tubes(
    tubes: Sequence[Tube], frames: Array, video: VideoRecord, source: ClipSource, flip: bool
) -> tuple[Tensor, Tensor]:
    """``boxes_at``, in the pixels of the resized and perhaps mirrored clip."""
    boxes, present = boxes_at(tubes, frames)
    height, width = source.clip.size
    boxes = boxes * torch.tensor([width / video.width, height / video.height] * 2)
    return flip_boxes(boxes, width) if flip else boxes, present
