import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torchvision.ops import roi_align

from tests.builders import random_boxes
from tubecnn.ops.toi_pool import pool_in_space, pool_in_time, slope_in_time, to_cells, toi_pool
from tubecnn.structures import CubeGeometry


def part(start, stop, index, parts):
    length = stop - start
    return range(start + index * length // parts, start + math.ceil((index + 1) * length / parts))


def literal_toi_pool(cube, tube, size):
    """Figure 2 of the paper, for one cube (C, t, h, w) and one tube (t, 4)."""
    output = []
    for c, d, i, j in itertools.product(range(len(cube)), *map(range, size)):
        cells = []
        for t in part(0, cube.shape[1], d, size[0]):
            x1, y1, x2, y2 = tube[t].tolist()
            rows = part(math.floor(y1), min(math.ceil(y2), cube.shape[2]), i, size[1])
            columns = part(math.floor(x1), min(math.ceil(x2), cube.shape[3]), j, size[2])
            cells += [cube[c, t, y, x] for y in rows for x in columns]
        output.append(max(cells))
    return torch.stack(output).view(len(cube), *size)


@pytest.mark.parametrize("size", [(1, 2, 2), (2, 4, 2), (3, 1, 4), (5, 2, 1)])
def test_values_and_gradients_equal_the_literal_loop(random, size):
    cubes = torch.randn(2, 2, 3, 9, 11, dtype=torch.float64, requires_grad=True)
    tubes = torch.tensor(random_boxes(random, 2, 2, 3, extent=10), dtype=torch.float64)
    fast = toi_pool(cubes, tubes, size)
    slow = torch.stack([torch.stack([literal_toi_pool(cubes[n], tube, size) for tube in tubes[n]]) for n in range(2)])
    torch.testing.assert_close(fast, slow)
    upstream = torch.randn_like(slow)
    torch.testing.assert_close(torch.autograd.grad(fast, cubes, upstream), torch.autograd.grad(slow, cubes, upstream))


@pytest.mark.parametrize("size", [(3, 2, 2), (1, 5, 3)])
def test_pooling_large_slices_by_rows_equals_the_literal_loop(random, size, monkeypatch):
    monkeypatch.setattr("tubecnn.ops.toi_pool.LARGE_SLICE", 0)
    monkeypatch.setattr("tubecnn.ops.toi_pool.roi_pool", None)
    cubes, tubes = torch.randn(2, 2, 3, 9, 11), torch.tensor(random_boxes(random, 2, 2, 3, extent=10))
    slow = torch.stack([torch.stack([literal_toi_pool(cubes[n], tube, size) for tube in tubes[n]]) for n in range(2)])
    assert toi_pool(cubes, tubes, size).equal(slow)


def test_a_tie_sends_the_gradient_to_one_input():
    cubes = torch.ones(1, 1, 3, 4, 4, requires_grad=True)
    toi_pool(cubes, torch.tensor([0.0, 0, 4, 4]).expand(1, 1, 3, 4), (1, 1, 1)).sum().backward()
    assert cubes.grad[cubes.grad != 0].tolist() == [1]


def test_a_box_outside_the_cube_takes_the_nearest_cell():
    cubes = torch.arange(12.0).view(1, 1, 1, 3, 4)
    for sampling in ("max", "align"):
        assert toi_pool(cubes, torch.tensor([[[[7.0, 9, 8, 10]]]]), (1, 1, 1), sampling).item() == 11


def test_align_equals_torchvisions_roi_align(random):
    cubes = torch.randn(2, 3, 2, 12, 13, requires_grad=True)
    tubes = torch.tensor(random_boxes(random, 2, 4, 2, extent=10))
    fast = pool_in_space(cubes, tubes, (3, 2), "align")
    slow = torch.stack([roi_align(cubes[:, :, t], list(tubes[:, :, t]), (3, 2), 1, 2, True) for t in range(2)], 1)
    slow = slow.unflatten(0, (2, 4))
    torch.testing.assert_close(fast, slow)
    upstream = torch.randn_like(slow)
    torch.testing.assert_close(torch.autograd.grad(fast, cubes, upstream), torch.autograd.grad(slow, cubes, upstream))


@pytest.mark.parametrize(("reduction", "pool"), [("max", F.adaptive_max_pool3d), ("mean", F.adaptive_avg_pool3d)])
def test_time_pooling_skips_absent_slices(random, reduction, pool):
    slices, present = torch.randn(5, 9, 2, 2, 2), torch.rand(5, 9) < 0.5
    present[:, random.integers(9)] = True
    depth = int(random.integers(1, 5))
    expected = [pool(tube[mask].transpose(0, 1), (depth, 2, 2)) for tube, mask in zip(slices, present, strict=True)]
    torch.testing.assert_close(pool_in_time(slices, present, depth, reduction), torch.stack(expected))


def test_pixels_map_to_cells_by_the_geometry():
    box = torch.tensor([16.0, 8, 48, 32])
    assert to_cells(box, CubeGeometry(1, (1, 8, 16), (0, 3.5, 7.5))).tolist() == [1, 1, 3, 4]
    assert to_cells(box + 0.5, CubeGeometry(1, (1, 8, 16), (0, 0, 0))).tolist() == [1.5, 1.5, 3.5, 4.5]


def test_the_slope_is_the_rise_of_the_line_through_the_present_slices(random):
    slices, present = torch.randn(4, 7, 2, 1, 1), torch.tensor(random.random((4, 7)) < 0.6)
    present[:, 3], present[0] = True, torch.arange(7) == 2
    for tube, kept, found in zip(slices, present, slope_in_time(slices, present), strict=True):
        values = tube[kept].flatten(1).numpy()
        expected = np.polyfit(np.linspace(0, 1, len(values)), values, 1)[0] if len(values) > 1 else [0, 0]
        np.testing.assert_allclose(found.flatten(), expected, atol=1e-5)


def test_boxes_that_are_not_numbers_still_pool_by_rows(monkeypatch):
    monkeypatch.setattr("tubecnn.ops.toi_pool.LARGE_SLICE", 0)
    tubes = torch.tensor([[math.nan] * 4, [2, 2, math.nan, math.inf]]).view(1, 2, 1, 4)
    assert toi_pool(torch.ones(1, 1, 1, 5, 5), tubes, (1, 2, 2)).eq(1).all()
