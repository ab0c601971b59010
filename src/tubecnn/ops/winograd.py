"""Winograd's minimal filtering (Lavin and Gray, 2016) with 3x3x3 kernels, on one block and one thread.

A 4x4x4 tile of outputs takes 216 products for each pair of channels, where direct convolution takes 1,728.
The axes are transformed one inside the other, so the innermost values never leave the cache. It is NumPy
because its BLAS multiplies tiny matrices several times faster than torch's, and reads overlapping windows in place.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tubecnn.structures import Array

Step = tuple[Array, Array, Array]  # two factors, and where their product goes

KERNEL_TILES = 30  # transforming the kernels costs as much as this many more tiles would
MAX_POINTS = 6 * 6 * 8  # of a tile; rounding errors grow with it
ROW = 8192  # longer rows fall off the BLAS's path for small matrices


class Form(NamedTuple):
    """Filtering one tile along one axis: ``outputs @ ((kernel @ taps) * (inputs @ window))``."""

    inputs: Array
    kernel: Array
    outputs: Array

    @property
    def step(self) -> int:
        return len(self.outputs)

    @property
    def margin(self) -> int:
        """How far a window reaches past each end of its tile."""
        return (self.inputs.shape[1] - self.step) // 2


def _form(*matrices: Array | list[list[int]]) -> Form:
    return Form(*(np.ascontiguousarray(matrix, dtype=np.float32) for matrix in matrices))


def _toom_cook(points: Sequence[float]) -> Form:
    """Evaluate at ``points`` and at infinity, multiply, and interpolate."""
    size = len(points) + 1

    def powers(count: int) -> Array:
        return np.vstack([np.vander(points, count, increasing=True), np.eye(count)[-1]])

    return _form(np.linalg.inv(powers(size)).T, powers(3), powers(size - 2).T)


# These points round less than whole numbers would. The steps are even, so that a pool never straddles two tiles.
LONG = [
    _toom_cook(points) for points in ([0, 1, -1], [0, 2 / 3, -2 / 3, 3 / 2, -3 / 2], [0, 1, -1, 1 / 2, -1 / 2, 2, -2])
]
# Along an axis of one or two cells most taps meet the padding, and those products are left out.
SHORT = {
    1: _form([[1]], [[0, 1, 0]], [[1]]),
    2: _form([[1, 1], [0, 1], [1, 0]], [[0, 1, 0], [0, -1, 1], [1, -1, 0]], [[1, 1, 0], [1, 0, 1]]),
}


def choose_forms(shape: Sequence[int]) -> Sequence[Form]:
    """The cheapest for t, y and x of cubes (N, T, H, W). Large tiles save products, but have large kernels."""

    def points(forms: Sequence[Form]) -> int:
        return math.prod(len(form.inputs) for form in forms)

    def cost(forms: Sequence[Form]) -> int:
        tiles = math.prod(math.ceil(size / form.step) for size, form in zip(shape[1:], forms, strict=True))
        return points(forms) * (shape[0] * tiles + KERNEL_TILES)

    choices = product(*([SHORT[size]] if size in SHORT else LONG for size in shape[1:]))
    return min((forms for forms in choices if points(forms) <= MAX_POINTS), key=cost)


class _Axis(NamedTuple):
    """How two operands are spread over one axis's points, and how their products are collected."""

    first: Array
    second: Array
    result: Array
    steps: tuple[int, int]


def filter_block(cells: Array, kernels: Array, forms: Sequence[Form]) -> Array:
    """Cells (N, T, H, W, C) of whole tiles and their margins, by kernels (3, 3, 3, C, K): (N, t, h, w, K)."""
    sizes = [size - 2 * form.margin for size, form in zip(cells.shape[1:4], forms, strict=True)]
    result = np.empty((len(cells), *sizes, kernels.shape[-1]), np.float32)
    axes = [_Axis(form.inputs, form.kernel, form.outputs, (form.step, 3)) for form in forms]
    _run(_steps(cells[None], kernels[None, None], result[None], axes, lambda x, w, y: (x, w[:, 0], y)))
    return result


def kernel_gradient(cells: Array, gradient: Array, forms: Sequence[Form]) -> Array:
    """From ``filter_block``'s cells and the gradient of its result, the gradient of its kernels."""
    result = np.empty((3, 3, 3, cells.shape[-1], gradient.shape[-1]), np.float32)
    axes = [_Axis(form.inputs, form.outputs.T.copy(), form.kernel.T.copy(), (form.step,) * 2) for form in forms]
    _run(_steps(cells[None], gradient[None], result[None, None], axes, lambda x, y, w: (x.swapaxes(1, 2), y, w[:, 0])))
    return result


def _run(steps: Sequence[Step]) -> None:
    # Planned beforehand, so that a thread holds the interpreter only for a moment between products.
    for step in steps:
        np.matmul(*step)


def _steps(first: Array, second: Array, result: Array, axes: Sequence[_Axis], inner: Callable[..., Step]) -> list[Step]:
    """The matrix products that fill ``result``.

    Each array is (the outer axis's points, batch, the axes that are left..., channels). An axis's tiles join the
    batch, and ``inner`` arranges the product over channels once no axis is left.
    """
    if not axes:
        return [inner(first, second, result)]
    axis, size = axes[0], len(axes[0].result)
    operands = (
        _windows(first, axis.first.shape[1], axis.steps[0]),
        _windows(second, axis.second.shape[1], axis.steps[1]),
    )
    targets = _windows(result, size, size)
    (firsts, into_firsts), (seconds, into_seconds), (products, from_products) = (
        _points(len(axis.first), windows, values.shape[3:])
        for windows, values in zip((*operands, targets), (first, second, result), strict=True)
    )
    body = _steps(firsts, seconds, products, axes[1:], inner)
    steps = []
    for one, other, target in zip(*operands, targets, strict=True):
        steps += [(axis.first, one, into_firsts), (axis.second, other, into_seconds), *body]
        steps.append((axis.result, from_products, target))
    return steps


def _windows(values: Array, length: int, step: int) -> Array:
    """A view of (P, B, L, ...) as (P, B, tiles, parts, length, row): the windows along L, cut into rows."""
    rows = values.reshape(*values.shape[:3], *_rows(math.prod(values.shape[3:])))
    return sliding_window_view(rows, length, 2, writeable=True)[:, :, ::step].swapaxes(4, 5)


def _points(count: int, windows: Array, rest: Sequence[int]) -> tuple[Array, Array]:
    """Room for one P of ``windows``, transformed: as (count, B * tiles, *rest), and laid out like the windows."""
    _, batch, tiles, parts, _, row = windows.shape
    room = np.empty((count, batch, tiles, parts, row), np.float32)
    return room.reshape(count, -1, *rest), room.transpose(1, 2, 3, 0, 4)


@cache
def _rows(values: int) -> tuple[int, int]:
    """The fewest equal rows that ``values`` can be cut into, and their length."""
    parts = next(parts for parts in range(math.ceil(values / ROW), values + 1) if values % parts == 0)
    return parts, values // parts
