"""Body joints: from the video's pixels into a clip, and from a clip into a feature cube."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from tubecnn.settings import JointMapping
from tubecnn.structures import Array, CubeGeometry, Joints, Size

NEIGHBOURS = torch.tensor(list(product((-1, 0, 1), repeat=3)))


def crop_corner(size: Size, crop: Size) -> tuple[int, int]:
    """The top and left of a centre crop."""
    return (size[0] - crop[0]) // 2, (size[1] - crop[1]) // 2


def clip_transform(video: Size, size: Size, crop: Size) -> tuple[Array, Array]:
    """The scale and shift (2,), in ``x, y``, of resizing a video to ``size`` and then cropping its centre."""
    scale, shift = np.divide(size, video), np.negative(crop_corner(size, crop))
    return scale[::-1].astype(np.float32), shift[::-1].astype(np.float32)


def mirror_joints(joints: Joints, width: int, names: Sequence[str]) -> Joints:
    """The joints in the mirrored picture, where each left joint has become the right one."""
    other = {"left": "right", "right": "left"}
    twins = [f"{other.get(side, side)}{joint}{rest}" for side, joint, rest in (name.partition("_") for name in names)]
    order = [names.index(twin) if twin in names else index for index, twin in enumerate(twins)]
    points = joints.points[:, order].copy()
    points[..., 0] = width - points[..., 0]
    return Joints(points, joints.visible[:, order])


def map_joints(
    indices: Tensor, geometry: CubeGeometry, clip: Sequence[int], cube: Sequence[int], mapping: JointMapping
) -> Tensor:
    """The cells (..., 3) of pixel indices (..., 3) in a clip; all in the order t, y, x.

    "coordinate" finds the cell whose receptive field is centred nearest; "ratio" scales by the sizes alone.
    A joint outside the picture goes to the nearest edge.
    """
    if mapping == "coordinate":
        cells = (indices - indices.new_tensor(geometry.offset)) / indices.new_tensor(geometry.stride)
    else:
        cells = indices * indices.new_tensor(cube) / indices.new_tensor(clip)
    return _inside((cells + 0.5).floor().long(), cube)


def pool_at_joints(cubes: Tensor, cells: Tensor, neighbours: bool) -> Tensor:
    """Activations (N, L, J, P, C) of cubes (N, C, t, h, w) at cells (N, L, J, 3).

    P is 1, or with ``neighbours`` the 27 cells around each, which repeat at the cube's edges.
    """
    cells = cells[..., None, :]
    if neighbours:
        cells = _inside(cells + NEIGHBOURS.to(cells.device), cubes.shape[2:])
    clip = torch.arange(len(cubes), device=cubes.device).view(-1, 1, 1, 1)
    return cubes.permute(0, 2, 3, 4, 1)[(clip, *cells.unbind(-1))]


def _inside(cells: Tensor, shape: Sequence[int]) -> Tensor:
    return cells.clamp(min=0).minimum(cells.new_tensor(shape) - 1)
