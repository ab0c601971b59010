"""Overlap between tubes, and tubes as dense tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tubecnn.ops.boxes import box_iou
from tubecnn.structures import Array, Tube


def tube_iou(a: Tube, b: Tube) -> float:
    """The mean box IoU over the shared frames, times shared frames over spanned frames."""
    return _summed_iou(a, b) / (max(a.stop, b.stop) - min(a.start, b.start))


def _summed_iou(a: Tube, b: Tube) -> float:
    start, stop = max(a.start, b.start), min(a.stop, b.stop)
    if start >= stop:
        return 0.0
    shared = (tube.boxes[start - tube.start : stop - tube.start] for tube in (a, b))
    return float(box_iou(*shared).sum(dtype=np.float64))


def tube_nms(tubes: Sequence[Tube], threshold: float) -> list[Tube]:
    """Keep, best first, each tube that overlaps no better tube of its class by more than ``threshold``.

    The overlap is the mean box IoU over the worse tube's own frames, so that a fragment of a long tube
    counts as its duplicate.
    """
    ranked = sorted(tubes, key=lambda tube: -(tube.score or 0.0))
    starts, stops = np.array([t.start for t in ranked]), np.array([t.stop for t in ranked])
    labels = np.array([tube.label for tube in ranked])
    kept = np.zeros(len(ranked), dtype=bool)
    for index, tube in enumerate(ranked):
        rivals = np.flatnonzero(kept & (starts < tube.stop) & (stops > tube.start))
        kept[index] = all(
            _summed_iou(tube, ranked[rival]) <= threshold * len(tube) for rival in rivals[labels[rivals] == tube.label]
        )
    return [tube for tube, keep in zip(ranked, kept, strict=True) if keep]


def boxes_at(tubes: Sequence[Tube], frames: Array) -> tuple[Tensor, Tensor]:
    """Each tube's boxes (K, *frames.shape, 4), zero where it is absent, and its presence (K, *frames.shape)."""
    boxes = np.zeros((len(tubes), *frames.shape, 4), dtype=np.float32)
    present = np.zeros((len(tubes), *frames.shape), dtype=bool)
    for index, tube in enumerate(tubes):
        present[index] = (frames >= tube.start) & (frames < tube.stop)
        boxes[index, present[index]] = tube.boxes[frames[present[index]] - tube.start]
    return torch.from_numpy(boxes), torch.from_numpy(present)
