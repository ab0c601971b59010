"""Body joints: from the video's pixels into a clip, and from a clip into a feature cube."""

import re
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


def mirror_order(names: Sequence[str]) -> list[int]:
    """Each joint's twin on the other side, or itself; for names such as left_knee, KneeLeft, l_knee and LKnee."""
    other = {"left": "right", "right": "left", "l": "r", "r": "l"}
    words = [[word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)] for name in names]
    twins = [[other.get(word, word) for word in name] for name in words]
    return [words.index(twin) if twin != words[i] and twin in words else i for i, twin in enumerate(twins)]


def mirror_joints(joints: Joints, width: int, names: Sequence[str]) -> Joints:
    """The joints in the mirrored picture, where each left joint has become the right one."""
    order = mirror_order(names)
    points = joints.points[:, order].copy()
    points[..., 0] = width - points[..., 0]
    return Joints(points, joints.visible[:, order])


def enclose_joints(points: Tensor, used: Tensor) -> Tensor:
    """The boxes (..., 4) around the ``used`` (..., J) ones of points (..., J, 2); zeros where there are none."""
    unused = ~used[..., None]
    corners = [points.masked_fill(unused, torch.inf).amin(dim=-2), points.masked_fill(unused, -torch.inf).amax(dim=-2)]
    return torch.cat(corners, dim=-1).masked_fill(unused.all(dim=-2), 0)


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
