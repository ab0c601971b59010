"""Cutting channels-last cubes (N, T, H, W, C) into blocks that fit the cache, and working on them in threads."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise, product
from threading import RLock
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from tubecnn.structures import Array

Job = TypeVar("Job")
Result = TypeVar("Result")
Block = tuple[slice, ...]  # of N, T, H and W; it may hang over the far edges


def spans(count: int, room: int, step: int = 1) -> list[slice]:
    """Cut ``count`` units of ``step`` cells into nearly equal spans of at most ``room`` units."""
    parts = math.ceil(count / room)
    return [slice(*ends) for ends in pairwise(count * part // parts * step for part in range(parts + 1))]


def cut_blocks(shape: Sequence[int], tile: Sequence[int], room: int) -> list[Block]:
    """Cover (N, T, H, W) with blocks of at most ``room`` tiles (t, h, w), filled from the innermost axis out."""
    axes = []
    for size, step in zip(shape[::-1], [*tile[::-1], 1], strict=True):
        axes.append(spans(math.ceil(size / step), room, step))
        room //= max(span.stop - span.start for span in axes[-1]) // step
    return list(product(*axes[::-1]))


def read_block(cubes: Array, block: Block, margins: Sequence[int]) -> Array:
    """A copy of a block with ``margins`` (t, h, w) on both sides, and zeros outside the cubes."""
    wanted = [(span.start - margin, span.stop + margin) for span, margin in zip(block, [0, *margins], strict=True)]
    inside = cubes[tuple(slice(max(0, start), stop) for start, stop in wanted)]
    cells = np.zeros([*(stop - start for start, stop in wanted), cubes.shape[4]], np.float32)
    firsts = (max(0, -start) for start, _ in wanted)
    cells[tuple(slice(first, first + size) for first, size in zip(firsts, inside.shape, strict=False))] = inside
    return cells


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """``map`` on as many threads as torch has. Each job keeps to one core, and so to that core's cache."""
    # Some BLAS builds have one limit for the process, and others one for each thread.
    limit = partial(_libraries().limit, limits=1, user_api="blas")
    with _one_caller, limit(), ThreadPoolExecutor(torch.get_num_threads(), initializer=limit) as pool:
        yield from pool.map(work, jobs)


_libraries = cache(ThreadpoolController)
_one_caller = RLock()  # or a second would take the lowered limit for the one to restore
