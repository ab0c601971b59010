"""Box arithmetic. Boxes are (..., 4): ``x1, y1, x2, y2``, far edge exclusive."""

import math
from typing import TypeVar

import torch
from torch import Tensor

from tubecnn.ops.constants import constant
from tubecnn.structures import Array, Size

Boxes = TypeVar("Boxes", Tensor, Array)

# Faster R-CNN's bound, which keeps exp() of an untrained regressor finite.
MAX_LOG_SCALE = math.log(1000 / 16)


def box_iou(a: Boxes, b: Boxes) -> Boxes:
    """IoU (...) of boxes that broadcast against each other; 0 where both are empty."""
    width = a[..., 2].clip(max=b[..., 2]) - a[..., 0].clip(min=b[..., 0])
    height = a[..., 3].clip(max=b[..., 3]) - a[..., 1].clip(min=b[..., 1])
    shared = width.clip(min=0) * height.clip(min=0)
    return shared / (_area(a) + _area(b) - shared).clip(min=1e-9)


def _area(boxes: Boxes) -> Boxes:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def encode_boxes(boxes: Tensor, reference: Tensor) -> Tensor:
    """The deltas (..., 4) that turn ``reference`` into ``boxes``: centre shift in sides, and log size ratio."""
    centre, size = _centre_and_size(boxes)
    reference_centre, reference_size = _centre_and_size(reference)
    return torch.cat([(centre - reference_centre) / reference_size, (size / reference_size).log()], dim=-1)


def decode_boxes(deltas: Tensor, reference: Tensor) -> Tensor:
    """The inverse of ``encode_boxes``."""
    centre, size = _centre_and_size(reference)
    centre = centre + deltas[..., :2] * size
    half = size * deltas[..., 2:].clamp(max=MAX_LOG_SCALE).exp() / 2
    return torch.cat([centre - half, centre + half], dim=-1)


def _centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)


def clip_boxes(boxes: Tensor, size: Size) -> Tensor:
    """Bring boxes inside a picture, at least one pixel wide and high."""
    limit = constant(size[::-1], boxes)
    near = boxes[..., :2].clamp(min=0).minimum(limit - 1)
    return torch.cat([near, boxes[..., 2:].maximum(near + 1).minimum(limit)], dim=-1)


def grow_boxes(boxes: Tensor, margin: float) -> Tensor:
    """Add ``margin`` times its width or height to each side of a box."""
    extra = (boxes[..., 2:] - boxes[..., :2]) * margin
    return boxes + torch.cat([-extra, extra], dim=-1)


def flip_boxes(boxes: Tensor, width: int) -> Tensor:
    """The boxes in the mirrored picture."""
    x1, y1, x2, y2 = boxes.unbind(-1)
    return torch.stack([width - x2, y1, width - x1, y2], dim=-1)


def mean_boxes(boxes: Tensor, present: Tensor) -> Tensor:
    """The mean (..., 4) of boxes (..., T, 4) over the frames that are ``present`` (..., T); zeros if none."""
    return (boxes * present[..., None]).sum(-2) / present.sum(-1, keepdim=True).clamp(min=1)
