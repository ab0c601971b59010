"""Padded 3x3x3 convolution on a CPU, one block of cells and a few filters at a time.

Cubes are channels last, (N, T, H, W, C), and weights are torch's, (K, C, 3, 3, 3).
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn import functional as F

from tubecnn.ops.blocks import Block, cut_blocks, in_threads, read_block, spans
from tubecnn.ops.winograd import choose_forms, filter_block, kernel_gradient
from tubecnn.structures import Array

Pool = tuple[int, int, int]  # each 1 or 2
NO_POOL: Pool = (1, 1, 1)
Job = tuple[slice, Block]  # some filters, on some cells

FEW_CHANNELS = 8  # below this, Winograd's transforms cost more than the products that they save
CELLS = 16384  # in a block; half as many with few channels
TILES = 256  # in a block of Winograd's, at most
FILTERS = (64, 128)  # in a job with few tiles, whose kernels must fit the cache, and in any other
FEW_TILES = 32
LANES = 16  # floats in the widest vector register


def convolve(cubes: Array, weight: Array, bias: Array | None = None, pools: Sequence[Pool] = (NO_POOL,)) -> list[Array]:
    """The convolution after each of the max-``pools``, which round up. With a ``bias``, ReLU follows.

    A block is pooled while it is in the cache, so a cube that nobody wants whole is never stored.
    """
    forms = choose_forms(cubes.shape[:4])
    sizes = [[math.ceil(size / by) for size, by in zip(cubes.shape[1:4], pool, strict=True)] for pool in pools]
    results = [np.empty((len(cubes), *size, len(weight)), np.float32) for size in sizes]
    direct = cubes.shape[4] < FEW_CHANNELS

    def work(job: Job) -> None:
        filters, block = job
        if direct:
            cells = _filter_patches(read_block(cubes, block, (1, 1, 1)), weight[filters])
        else:
            cells = read_block(cubes, block, [form.margin for form in forms])
            cells = filter_block(cells, _filters_last(weight[filters]), forms)
        cells = cells[tuple(slice(size - span.start) for size, span in zip(cubes.shape, block, strict=False))]
        for pool, result in zip(pools, results, strict=True):
            place = (slice(s.start // by, math.ceil(s.stop / by)) for s, by in zip(block, (1, *pool), strict=True))
            pooled, target = _max_pool(cells, pool), result[(*place, filters)]
            if bias is None:
                target[:] = pooled
            else:
                # relu(x + b) is max(x, -b) + b. NumPy broadcasts a whole row faster than one cell.
                row = np.tile(bias[filters], (pooled.shape[3], 1))
                np.maximum(pooled, -row, out=target)
                target += row

    tile, room = ((2, 2, 2), CELLS // 16) if direct else ([form.step for form in forms], TILES)
    list(in_threads(work, list(_jobs(cubes.shape[:4], tile, room, len(weight)))))
    return results


def weight_gradient(cubes: Array, gradient: Array) -> Array:
    """(K, C, 3, 3, 3), from the gradient (N, T, H, W, K) of the convolution of ``cubes``."""
    forms = choose_forms(cubes.shape[:4])

    def work(job: Job) -> Array:
        filters, block = job
        cells = read_block(cubes, block, [form.margin for form in forms])
        return kernel_gradient(cells, read_block(gradient[..., filters], block, (0, 0, 0)), forms)

    total = np.zeros((3, 3, 3, cubes.shape[4], gradient.shape[4]), np.float32)
    jobs = list(_jobs(cubes.shape[:4], [form.step for form in forms], TILES, gradient.shape[4]))
    for (filters, _), share in zip(jobs, in_threads(work, jobs), strict=True):
        total[..., filters] += share
    return _transposed(total.transpose(3, 0, 1, 2, 4).reshape(-1, total.shape[4])).reshape(-1, cubes.shape[4], 3, 3, 3)


def _jobs(shape: Sequence[int], tile: Sequence[int], room: int, filters: int) -> Iterator[Job]:
    tiles = math.prod(math.ceil(size / step) for size, step in zip(shape, [1, *tile], strict=True))
    parts = spans(math.ceil(filters / LANES), FILTERS[tiles > FEW_TILES] // LANES, LANES)
    room = min(room, CELLS // math.prod(tile))
    blocks = math.ceil(torch.get_num_threads() / len(parts))  # at least, so that no thread is idle
    return product(parts, cut_blocks(shape, tile, min(room, math.ceil(tiles / blocks))))


def _filter_patches(cells: Array, weight: Array) -> Array:
    """Direct convolution of a block with a margin of one cell, as a matrix product for each row."""
    planes = np.ascontiguousarray(cells.swapaxes(3, 4))
    # A row's neighbours in t and x are copied; those in y then lie side by side already.
    shifted = sliding_window_view(planes, (3, 3), (1, 4)).transpose(0, 1, 2, 3, 5, 6, 4)
    rows, taps = shifted.reshape(*shifted.shape[:2], -1, shifted.shape[6]), 9 * cells.shape[4]
    patches = sliding_window_view(rows, 3 * taps, 2)[:, :, ::taps]
    return patches @ weight.transpose(3, 1, 2, 4, 0).reshape(3 * taps, -1).copy()


def _max_pool(cells: Array, pool: Pool) -> Array:
    for axis in np.flatnonzero(np.greater(pool, 1)) + 1:
        rows = cells.swapaxes(0, axis)
        rows = np.concatenate([rows, rows[-1:]]) if len(rows) % 2 else rows
        cells = np.maximum(rows[::2], rows[1::2]).swapaxes(0, axis)
    return cells


def _filters_last(weight: Array) -> Array:
    return _transposed(weight.reshape(len(weight), -1)).reshape(*weight.shape[1:], -1).transpose(1, 2, 3, 0, 4).copy()


def _transposed(matrix: Array) -> Array:
    # Shuffling one pixel's channels is torch's only vectorised transposition: five times a plain copy's speed.
    pixel = torch.from_numpy(matrix).reshape(1, 1, 1, -1).permute(0, 3, 1, 2)
    return F.channel_shuffle(pixel, len(matrix)).numpy().reshape(matrix.shape[::-1])
