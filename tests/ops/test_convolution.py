import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info
from torch import nn
from torch.nn import functional as F

from tubecnn import C3D
from tubecnn.ops import blocked_convolution, convolution, winograd
from tubecnn.ops.blocked_convolution import NO_POOL
from tubecnn.ops.blocks import cut_blocks, in_threads
from tubecnn.ops.constants import constant
from tubecnn.ops.convolution import convolve_and_pool

POOLS = [NO_POOL, (1, 2, 2), (2, 2, 2)]


@pytest.fixture
def blocked(monkeypatch):
    """Takes the blocked way at any size, and records that it did."""
    calls, convolve = [], blocked_convolution.convolve
    monkeypatch.setattr(convolution, "MIN_PRODUCTS", 0)
    monkeypatch.setattr(convolution, "MIN_FILTERS", 0)
    monkeypatch.setattr(convolution, "MAX_THREADS", torch.get_num_threads())
    monkeypatch.setattr(blocked_convolution, "convolve", lambda *args: calls.append(1) or convolve(*args))
    return calls


def layer(random, channels):
    filters, shape = int(random.integers(1, 150)), random.integers(1, [4, 11, 30, 30]).tolist()
    cubes = torch.randn(shape[0], channels, *shape[1:])
    return cubes, nn.Conv3d(channels, filters, 3, padding=1).requires_grad_(False)


def plain(cubes, conv):
    active = F.relu(F.conv3d(cubes.double(), conv.weight.double(), conv.bias.double(), padding=1))
    return [F.max_pool3d(active, pool, ceil_mode=True).float() for pool in POOLS]


def assert_near(found, expected):
    for a, b in zip(found, expected, strict=True):
        torch.testing.assert_close(a, b, rtol=0, atol=1e-4 * float(b.detach().abs().max()))


@pytest.mark.parametrize("channels", [3, 11])
@pytest.mark.parametrize("cells", [512, blocked_convolution.CELLS])
def test_blocks_equal_the_plain_convolution(random, blocked, channels, cells, monkeypatch):
    monkeypatch.setattr(blocked_convolution, "CELLS", cells)
    monkeypatch.setattr(winograd, "ROW", cells // 2)
    inputs = layer(random, channels)
    assert_near(convolve_and_pool(*inputs, POOLS), plain(*inputs))
    assert blocked


@pytest.mark.parametrize("cells", [512, blocked_convolution.CELLS])
def test_gradients_equal_the_plain_convolutions(random, blocked, cells, monkeypatch):
    monkeypatch.setattr(blocked_convolution, "CELLS", cells)
    inputs = [each.requires_grad_() for each in layer(random, 9)]
    found, expected = convolve_and_pool(*inputs, [NO_POOL])[0], plain(*inputs)[0]
    upstream = torch.randn_like(expected) * ((found > 0) == (expected > 0))  # rounding may tip a ReLU at zero
    leaves = [inputs[0], *inputs[1].parameters()]
    assert_near(torch.autograd.grad(found, leaves, upstream), torch.autograd.grad(expected, leaves, upstream))
    assert len(blocked) == 2


@pytest.mark.parametrize("depth", [1, 2])
def test_cubes_of_one_or_two_cells_a_side(blocked, depth):
    for height, width in product([1, 2, 3], repeat=2):
        inputs = torch.randn(2, 8, depth, height, width), nn.Conv3d(8, 5, 3, padding=1).requires_grad_(False)
        assert_near(convolve_and_pool(*inputs, POOLS), plain(*inputs))
    assert len(blocked) == 9


@pytest.mark.parametrize("form", winograd.LONG)
def test_every_form_filters_a_tile(form, random):
    window, taps = random.normal(size=form.step + 2), random.normal(size=3)
    found = form.outputs @ ((form.kernel @ taps) * (form.inputs @ window))
    np.testing.assert_allclose(found, np.correlate(window, taps), atol=1e-4)


def test_blocks_cover_each_cell_once(random):
    shape, tile, room = random.integers(1, 20, 4), random.integers(1, 7, 3), int(random.integers(1, 60))
    covered = np.zeros(shape, int)
    for block in cut_blocks(shape.tolist(), tile.tolist(), room):
        covered[block] += 1
        assert np.prod([span.stop - span.start for span in block]) <= room * tile.prod()
    assert (covered == 1).all()


def test_full_width_c3d_takes_the_blocked_way_by_default_and_stays_exact(monkeypatch):
    monkeypatch.setattr(convolution, "MAX_THREADS", torch.get_num_threads())
    encoder, clips = C3D().requires_grad_(False), torch.randn(1, 3, 8, 75, 100)
    found = encoder(clips)
    monkeypatch.setattr(convolution, "MIN_PRODUCTS", np.inf)
    expected = encoder(clips)
    assert_near(found.values(), expected.values())
    assert not found["conv5b"].equal(expected["conv5b"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_traced_network_works_on_other_clips(blocked):
    encoder = C3D(1 / 8).requires_grad_(False)
    first, second = torch.randn(2, 1, 3, 8, 32, 32)
    traced = torch.jit.trace(encoder, first, strict=False, check_trace=False)
    assert_near(traced(second).values(), encoder(second).values())
    assert_near(torch.export.export(encoder, (first,)).module()(second).values(), encoder(second).values())


def test_other_types_take_the_plain_way(blocked, random):
    inputs = [each.double() for each in layer(random, 8)]
    assert_near([each.float() for each in convolve_and_pool(*inputs, POOLS)], plain(*inputs))
    assert not blocked


def test_a_hook_on_a_layer_is_called(blocked):
    encoder, seen = C3D(1 / 8), []
    encoder.conv2.register_forward_hook(lambda _, __, sums: seen.append(sums))
    assert encoder(torch.randn(1, 3, 8, 32, 32))["conv2"].equal(seen[0].relu())
    assert blocked


def test_exporting_leaves_no_fake_constant_behind():
    class Shift(nn.Module):
        def forward(self, values):
            return values + constant([1.25, 2.75], values)

    torch.export.export(Shift(), (torch.zeros(2),))
    assert Shift()(torch.zeros(2)).tolist() == [1.25, 2.75]


def test_overlapping_calls_leave_the_blas_its_threads():
    def work(seconds):
        return list(in_threads(time.sleep, [seconds]))

    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [0.05, 0.1]))
    assert threadpool_info() == before
