"""Deciding which of a video's detections are right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tubecnn.ops.boxes import box_iou
from tubecnn.ops.tubes import tube_iou
from tubecnn.structures import Array, Span, Tube, VideoRecord

ERRORS = ("localisation", "class", "time", "other")


@dataclass(frozen=True)
class Matches:
    """One video's D detections and G truths.

    Attributes:
        classes, scores: (D,).
        hits: (D, thresholds).
        ignored: (D,), whether it touches a span to be ignored, and so counts only as a hit.
        tags: (D,): a tube's rank within its class, or the index in ``ERRORS`` of what is wrong with a box.
        true_classes: (G,).
        best: (G,), a true box's best overlap with a detection of any class.
    """

    classes: Array
    scores: Array
    hits: Array
    ignored: Array
    tags: Array
    true_classes: Array
    best: Array


def match_tubes(
    predicted: VideoRecord, truth: VideoRecord, classes: Mapping[str, int], thresholds: Sequence[float]
) -> Matches:
    """Match whole tubes, for video-mAP."""
    true, found = truth.tubes, predicted.tubes
    true_classes, found_classes = (np.array([classes[t.label] for t in x], dtype=int) for x in (true, found))
    scores = np.array([score_of(tube) for tube in found])
    rivals = _same_group(found_classes, true_classes)
    overlaps = np.full(rivals.shape, -1.0)
    for row, column in np.argwhere(rivals >= 0):
        overlaps[row, column] = tube_iou(found[row], true[rivals[row, column]])
    order = np.lexsort((-scores, found_classes))
    ranks = np.empty(len(found))
    ranks[order] = np.arange(len(found)) - np.searchsorted(found_classes[order], found_classes[order])
    ignored = np.array([bool(truth.spans) and truth.ignored(np.arange(t.start, t.stop)).any() for t in found], bool)
    hits = _claim(found_classes, scores, overlaps, thresholds)
    return Matches(found_classes, scores, hits, ignored, ranks, true_classes, np.zeros(len(true)))


def match_frames(
    predicted: VideoRecord, truth: VideoRecord, classes: Mapping[str, int], thresholds: Sequence[float]
) -> Matches:
    """Match single boxes in every frame, for frame-mAP. Errors are told apart at the first threshold, as in ACT."""
    true_frames, true_classes, true_boxes, _ = _flatten(truth.tubes, classes)
    frames, found_classes, boxes, scores = _flatten(predicted.tubes, classes)
    rivals = _same_group(frames, true_frames)
    overlaps = np.where(rivals >= 0, box_iou(boxes[:, None], true_boxes[rivals]), -1.0)
    own = np.where(true_classes[rivals] == found_classes[:, None], overlaps, -1.0)
    hits = _claim(frames * len(classes) + found_classes, scores, own, thresholds)
    nearest = overlaps.max(axis=1, initial=-1)
    causes = [
        own.max(axis=1, initial=-1) >= 0,
        nearest >= thresholds[0],
        (nearest < 0) & np.isin(found_classes, true_classes),
    ]
    best = np.zeros(len(true_frames))
    np.maximum.at(best, rivals.ravel(), overlaps.ravel())
    tags = np.select(causes, range(3), default=3)
    return Matches(found_classes, scores, hits, truth.ignored(frames), tags, true_classes, best)


def score_of(detection: Tube | Span) -> float:
    return 1.0 if detection.score is None else detection.score


def _flatten(tubes: Sequence[Tube], classes: Mapping[str, int]) -> tuple[Array, Array, Array, Array]:
    """Every box's frame, class, corners and score."""
    lengths = np.array([len(tube) for tube in tubes], dtype=int)
    firsts = lengths.cumsum() - lengths
    frames = np.arange(lengths.sum()) + (np.array([tube.start for tube in tubes], dtype=int) - firsts).repeat(lengths)
    labels = np.array([classes[tube.label] for tube in tubes], dtype=int).repeat(lengths)
    scores = np.array([score_of(tube) for tube in tubes], dtype=float).repeat(lengths)
    for tube, first in zip(tubes, firsts, strict=True):
        if tube.frame_scores is not None:
            scores[first : first + len(tube)] = tube.frame_scores
    return frames, labels, np.concatenate([np.zeros((0, 4)), *(tube.boxes for tube in tubes)]), scores


def _same_group(groups: Array, true_groups: Array) -> Array:
    """For each detection, the indices of the truths in its group, padded with -1: (D, M)."""
    order = np.argsort(true_groups, kind="stable")
    first = np.searchsorted(true_groups[order], groups, side="left")
    counts = np.searchsorted(true_groups[order], groups, side="right") - first
    offsets = np.arange(counts.max(initial=0))
    return np.where(offsets < counts[:, None], order[(first[:, None] + offsets).clip(max=len(order) - 1)], -1)


def _claim(groups: Array, scores: Array, overlaps: Array, thresholds: Sequence[float]) -> Array:
    """Down each group's ranking, a detection takes its best free truth if that reaches the threshold.

    Groups are independent, so all their first-ranked detections claim at once, then the second, and so on.

    Args:
        overlaps: (D, M), with the truths of the detection's group.
    """
    levels = np.asarray(thresholds)
    hits = np.zeros((len(groups), len(levels)), dtype=bool)
    order = np.flatnonzero(overlaps.max(axis=1, initial=-1) >= levels.min())
    order = order[np.lexsort((-scores[order], groups[order]))]
    _, firsts, slots = np.unique(groups[order], return_index=True, return_inverse=True)
    ranks = np.arange(len(order)) - firsts[slots]
    taken = np.zeros((len(firsts), len(levels), overlaps.shape[1]), dtype=bool)
    for rank in range(ranks.max(initial=-1) + 1):
        rows, slot = order[ranks == rank], slots[ranks == rank]
        free = np.where(taken[slot], -1.0, overlaps[rows, None])
        hits[rows] = free.max(axis=2) >= levels
        taken[slot] |= hits[rows, :, None] & (np.arange(free.shape[2]) == free.argmax(axis=2)[..., None])
    return hits
