"""Average precision."""

import numpy as np

from tubecnn.structures import Array


def average_precision(scores: Array, hits: Array, truths: int) -> Array:
    """VOC 2010's AP (thresholds,): the area under precision, made monotone, over recall.

    Detections with one score count as one point of the curve, so their order cannot matter.

    Args:
        scores: (D,).
        hits: (D, thresholds).
        truths: How many there were to find.
    """
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found = hits[order].cumsum(axis=0)[ends]
    precision = found / (ends + 1)[:, None]
    envelope = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
    return (np.diff(found, axis=0, prepend=0) * envelope).sum(axis=0) / truths
