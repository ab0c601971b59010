"""The ROC curve and its area, as Gkioxari and Malik (2015) define them for tubes."""

from collections.abc import Sequence

import numpy as np

from tubecnn.structures import Array

MAX_FPR = 0.6
TUBES_PER_VIDEO = 3  # of each class


def class_roc(scores: Array, hits: Array, truths: int) -> tuple[Array, Array]:
    """False and true positive rates (P,) down the ranking of ``scores`` (D,). FPR is over all the misses."""
    hits = hits[np.argsort(-scores, kind="stable")]
    if hits.all():  # FPR would be 0 / 0
        return np.zeros(1), np.array([len(hits) / truths])
    false, true = (~hits).cumsum() / (~hits).sum(), hits.cumsum() / truths
    kept = false <= MAX_FPR
    return (false[kept], true[kept]) if kept.any() else (np.zeros(1), np.zeros(1))


def mean_roc(curves: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The classes' mean curve on the union of their rates, and on to ``MAX_FPR``."""
    grid = np.unique(np.concatenate([[0, MAX_FPR], *(false for false, _ in curves)]))
    return grid, np.mean([_at(grid, *curve) for curve in curves], axis=0)


def area(false: Array, true: Array) -> float:
    """Each step in FPR times the TPR at its right end. It is not normalised, so at most ``MAX_FPR``."""
    return float(np.diff(false) @ true[1:])


def _at(grid: Array, false: Array, true: Array) -> Array:
    """A class's first point at a rate that it has; elsewhere the better of the nearest and its neighbour."""
    after = np.searchsorted(false, grid).clip(max=len(false) - 1)
    before = np.searchsorted(false, false[(after - 1).clip(min=0)])
    nearest = np.where(np.abs(false[before] - grid) <= np.abs(false[after] - grid), before, after)
    neighbour = (nearest + np.where(false[nearest] < grid, 1, -1)).clip(0, len(false) - 1)
    between = np.where(grid > false[-1], true[-1], np.maximum(true[nearest], true[neighbour]))
    return np.where(false[after] == grid, true[after], between)
