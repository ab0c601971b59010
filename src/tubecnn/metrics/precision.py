"""Precision and recall, and the areas under their curve."""

from typing import NamedTuple

import numpy as np

from tubecnn.settings import ScoringProtocol
from tubecnn.structures import Array


class Curve(NamedTuple):
    """Down a ranking: ``recall`` (P, thresholds), and each outcome's ``shares`` (P, outcomes) of the detections."""

    recall: Array
    shares: Array


def ranked_curve(scores: Array, hits: Array, truths: int, outcomes: Array | None = None) -> Curve:
    """Detections with one score are one point of the curve, so their order cannot matter.

    Args:
        scores: (D,).
        hits: (D, thresholds).
        truths: How many there were to find.
        outcomes: (D, outcomes); by default the hits, whose share is the precision.
    """
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found = hits[order].cumsum(axis=0)[ends]
    counts = found if outcomes is None else outcomes[order].cumsum(axis=0)[ends]
    return Curve(found / truths, counts / (ends + 1)[:, None])


def trapezoids(curve: Curve, first: float) -> Array:
    """The area under each share, from the value ``first`` at recall 0."""
    before = np.concatenate([np.full((1, curve.shares.shape[1]), first), curve.shares])[:-1]
    return (np.diff(curve.recall, axis=0, prepend=0) * (before + curve.shares) / 2).sum(axis=0)


def average_precision(scores: Array, hits: Array, truths: int, protocol: ScoringProtocol = "voc") -> Array:
    """AP (thresholds,). VOC 2010 makes precision monotone first; ACT takes trapezoids under it as it is."""
    curve = ranked_curve(scores, hits, truths)
    if protocol == "act":
        return trapezoids(curve, first=1.0)
    envelope = np.maximum.accumulate(curve.shares[::-1], axis=0)[::-1]
    return (np.diff(curve.recall, axis=0, prepend=0) * envelope).sum(axis=0)


def precision_at_hits(scores: Array, hits: Array, truths: int) -> Array:
    """THUMOS'14's AP (thresholds,): the precision at each hit, summed, over the number of truths."""
    curve = ranked_curve(scores, hits, truths)
    return (np.diff(curve.recall, axis=0, prepend=0) * curve.shares).sum(axis=0)
