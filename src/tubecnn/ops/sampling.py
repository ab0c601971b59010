"""Labelling anchors against the truth, and drawing balanced samples of them."""

from typing import NamedTuple

import torch
from torch import Tensor

from tubecnn.ops.boxes import box_iou


class Quota(NamedTuple):
    """How many anchors of each kind a step samples, at most."""

    positives: int
    random: int
    hard: int


def match_anchors(
    anchors: Tensor, truth: Tensor, positive_iou: float, negative_iou: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Label anchors (A, 4) against each clip's true boxes (N, G, 4); rows of zeros are padding.

    An anchor is positive above ``positive_iou``, or if it is a true box's best. The others are negative
    up to ``negative_iou``.

    Returns:
        The true box that each anchor stands for (N, A), and the positive and negative masks (N, A).
    """
    overlaps = box_iou(truth[:, :, None], anchors)
    is_best = (overlaps == overlaps.amax(dim=2, keepdim=True)) & (overlaps > 0)
    # Being a box's best outranks any overlap, or a small actor beside a large one would get no anchor.
    claim, matched = (overlaps + 2 * is_best).max(dim=1)
    positive = claim > positive_iou
    return matched, positive, ~positive & (claim <= negative_iou)


def sample_mask(candidates: Tensor, count: Tensor | int) -> Tensor:
    """Keep ``count`` of a mask's true entries at random, or all if there are fewer."""
    count = candidates.new_zeros((), dtype=torch.long) + count
    priority = (torch.rand(candidates.shape, device=candidates.device) + 1) * candidates
    last = (count - 1).clamp(0, candidates.numel() - 1).view(1)
    cutoff = priority.flatten().sort(descending=True).values.gather(0, last)
    return candidates & (priority >= cutoff) & (count > 0)


def sample_indices(candidates: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw ``count`` entries from each row of a mask (N, A): indices, and which were true; both (N, count)."""
    priority = torch.rand(candidates.shape, device=candidates.device) + candidates
    indices = priority.topk(min(count, candidates.shape[1]), dim=1).indices
    return indices, candidates.gather(1, indices)


def sample_with_quota(positive: Tensor, negative: Tensor, anchors: Tensor, hard: Tensor, quota: Quota) -> Tensor:
    """The paper's sample of anchors (N, A), from their masks (N, A) and the boxes of ``hard`` negatives (N, H, 4)."""
    overlaps, nearest = box_iou(hard[:, :, None], anchors).max(dim=2)
    mined = torch.zeros_like(negative, dtype=overlaps.dtype).scatter_add(1, nearest, overlaps) > 0
    parts = zip((positive, negative & ~mined, negative & mined), quota, strict=True)
    return torch.stack([sample_mask(candidates, count) for candidates, count in parts]).any(dim=0)
