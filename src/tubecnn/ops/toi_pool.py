"""Tube-of-interest pooling: each slice in space, then the slices in time."""

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import roi_pool

from tubecnn.ops.constants import constant
from tubecnn.ops.tracing import is_tracing
from tubecnn.settings import Reduction, Sampling
from tubecnn.structures import CubeGeometry

SAMPLES = 2  # bilinear samples along each side of a bin
LARGE_SLICE = 500_000  # values; in a smaller one, a loop over boxes costs more than it saves


def toi_pool(cubes: Tensor, tubes: Tensor, output_size: tuple[int, int, int], sampling: Sampling = "max") -> Tensor:
    """Pool tubes (N, K, t, 4), in cells, from cubes (N, C, t, h, w) to (N, K, C, D, H, W)."""
    depth, height, width = output_size
    slices = pool_in_space(cubes, tubes, (height, width), sampling)
    if depth == tubes.shape[2]:
        return slices.transpose(2, 3)
    present = torch.ones(tubes.shape[:3], dtype=torch.bool, device=tubes.device)
    return pool_in_time(slices, present, depth, "max")


def to_cells(boxes: Tensor, geometry: CubeGeometry) -> Tensor:
    """Boxes (..., 4) from input pixels to a cube's cells, where cell ``i`` spans ``i`` to ``i + 1``."""
    (_, stride_y, stride_x), (_, offset_y, offset_x) = geometry.stride, geometry.offset
    first_centre = constant([offset_x, offset_y] * 2, boxes) + 0.5
    return (boxes - first_centre) / constant([stride_x, stride_y] * 2, boxes) + 0.5


def pool_in_space(cubes: Tensor, tubes: Tensor, size: tuple[int, int], sampling: Sampling) -> Tensor:
    """Pool each box of tubes (N, K, t, 4), in cells, from its slice of cubes (N, C, t, h, w).

    "max" is the paper's: the maximum of each bin of the cells that the box touches. "align" is RoIAlign,
    which does not round the box.

    Returns:
        (N, K, t, C, H, W).
    """
    return (_max_pool if sampling == "max" else _align)(cubes, tubes, size)


def _max_pool(cubes: Tensor, tubes: Tensor, size: tuple[int, int]) -> Tensor:
    clips, channels, depth, height, width = cubes.shape
    limit = constant([width - 1, height - 1], tubes)
    tubes = tubes.nan_to_num()  # a diverged run must get as far as the check of its loss
    first = tubes[..., :2].floor().clamp(min=0).minimum(limit)
    last = (tubes[..., 2:].ceil() - 1).maximum(first).minimum(limit)  # roi_pool's corners are inclusive
    if cubes.is_cpu and not (cubes.requires_grad or is_tracing()) and channels * height * width >= LARGE_SLICE:
        return _max_pool_by_rows(cubes, torch.cat([first, last + 1], dim=-1).long(), size)
    image = torch.arange(clips * depth, device=tubes.device).view(clips, 1, depth, 1).expand_as(tubes[..., :1])
    rois = torch.cat([image, first, last], dim=-1).view(-1, 5)
    pooled = roi_pool(cubes.transpose(1, 2).flatten(0, 1), rois.to(cubes.dtype), size)
    return pooled.unflatten(0, tubes.shape[:3])


def _max_pool_by_rows(cubes: Tensor, boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """For whole cells. torchvision's CPU loop takes one channel at a time, on one thread; this takes whole rows."""
    pooled = cubes.new_empty(*boxes.shape[:3], cubes.shape[1], *size)
    for n, t in np.ndindex(len(cubes), cubes.shape[2]):
        cells = cubes[n, :, t].permute(1, 2, 0).contiguous().numpy()
        for k, (x1, y1, x2, y2) in enumerate(boxes[n, :, t].tolist()):
            rows = np.stack([cells[top:bottom, x1:x2].max(axis=0) for top, bottom in _bins(y1, y2, size[0])], axis=1)
            pooled[n, k, t].numpy()[:] = np.stack([rows[a:b].max(axis=0) for a, b in _bins(0, x2 - x1, size[1])]).T
    return pooled


def _bins(start: int, stop: int, count: int) -> list[tuple[int, int]]:
    """Rounded outwards."""
    return [(start + i * (stop - start) // count, start - (i + 1) * (start - stop) // count) for i in range(count)]


def _align(cubes: Tensor, tubes: Tensor, size: tuple[int, int]) -> Tensor:
    # As one matrix product, which on a CPU is several times faster than torchvision's loop.
    rows = _bin_weights(tubes[..., 1], tubes[..., 3], size[0], cubes.shape[3])
    columns = _bin_weights(tubes[..., 0], tubes[..., 2], size[1], cubes.shape[4])
    weights = torch.einsum("nktiy,nktjx->ntkijyx", rows, columns).flatten(5).flatten(2, 4)
    pooled = weights @ cubes.permute(0, 2, 3, 4, 1).flatten(2, 3)
    return pooled.unflatten(2, (-1, *size)).permute(0, 2, 1, 5, 3, 4)


def _bin_weights(start: Tensor, stop: Tensor, bins: int, cells: int) -> Tensor:
    """How much each cell gives to each bin of the intervals (...): (..., bins, cells)."""
    steps = (torch.arange(bins * SAMPLES, device=start.device).to(start) + 0.5) / (bins * SAMPLES)
    points = (start[..., None] + (stop - start)[..., None] * steps - 0.5).clamp(0, cells - 1)
    weights = (1 - (points[..., None] - torch.arange(cells, device=start.device).to(start)).abs()).clamp(min=0)
    return weights.unflatten(-2, (bins, SAMPLES)).mean(-2)


def pool_in_time(slices: Tensor, present: Tensor, depth: int, reduction: Reduction) -> Tensor:
    """Split the ``present`` (..., t) ones of slices (..., t, C, H, W) into bins: (..., C, depth, H, W).

    Bins round outwards, as in adaptive pooling, so none is empty if the tube has a slice at all.
    """
    rank = (present.cumsum(-1) - 1)[..., None, :]
    count = present.sum(-1)[..., None, None]
    bins = torch.arange(depth, device=present.device)[:, None]
    member = present[..., None, :] & ((rank + 1) * depth > bins * count) & (rank * depth < (bins + 1) * count)
    if reduction == "mean":
        weights = (member / member.sum(-1, keepdim=True)).to(slices.dtype)
        return torch.einsum("...dt,...tchw->...cdhw", weights, slices)
    candidates = torch.where(member[..., None, None, None], slices.unsqueeze(-5), -torch.inf)
    # Unlike amax, max sends the gradient to one input, as Eq. 1 does.
    return candidates.max(dim=-4).values.transpose(-4, -3)


def slope_in_time(slices: Tensor, present: Tensor) -> Tensor:
    """The least-squares line through the ``present`` (..., t) ones of slices (..., t, C, H, W).

    Returns:
        Its rise from the first of them to the last (..., C, 1, H, W); zero if there is only one.
    """
    last = present.sum(-1, keepdim=True) - 1
    times = (present.cumsum(-1) - 1 - last / 2) * present / last.clamp(min=1)
    weights = times / times.square().sum(-1, keepdim=True).clamp(min=1e-6)
    return torch.einsum("...t,...tchw->...chw", weights.to(slices.dtype), slices).unsqueeze(-3)
