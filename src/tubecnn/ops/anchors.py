"""Anchor boxes: fitting their sizes, and laying them over a feature cube."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from tubecnn.structures import CubeGeometry, Tube


def fit_anchors(tubes: Iterable[Tube], clip_length: int, count: int) -> Tensor:
    """Widths and heights (count, 2), smallest first: k-means over the mean box of every clip-long window."""
    from sklearn.cluster import KMeans

    windows = []
    for tube in tubes:
        sides = (tube.boxes[:, 2:] - tube.boxes[:, :2]).astype(np.float64)
        view = np.lib.stride_tricks.sliding_window_view(sides, min(clip_length, len(sides)), axis=0)
        windows.append(view.mean(axis=-1))
    sizes, repeats = np.unique(np.concatenate(windows).round(2), axis=0, return_counts=True)
    if len(sizes) > count:
        sizes = KMeans(count, n_init=3, random_state=0).fit(sizes, sample_weight=repeats).cluster_centers_
    sizes = np.resize(sizes, (count, 2))  # too few distinct sizes: repeat them
    return torch.tensor(sizes[np.argsort(sizes.prod(axis=1))], dtype=torch.float32)


def anchor_grid(sizes: Tensor, geometry: CubeGeometry, height: int, width: int) -> Tensor:
    """Boxes (height * width * A, 4) of the ``sizes`` (A, 2), centred on each cell of a cube."""
    centres = cell_centres(geometry, height, width, sizes.device)[:, None]
    return torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).flatten(0, 1)


def cell_centres(geometry: CubeGeometry, height: int, width: int, device: torch.device) -> Tensor:
    """``x, y`` (height * width, 2) in input pixels, row by row."""
    y, x = (
        geometry.offset[axis] + 0.5 + geometry.stride[axis] * torch.arange(cells, device=device)
        for axis, cells in ((1, height), (2, width))
    )
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1).flatten(0, 1)
