"""Deciding which of a video's detections are right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tubecnn.ops.boxes import box_iou
from tubecnn.ops.tubes import tube_iou
from tubecnn.structures import Array, Tube


@dataclass(frozen=True)
class Matches:
    """Detections' ``classes`` (D,), ``scores`` (D,) and ``hits`` (D, thresholds); the truth's classes (G,)."""

    classes: Array
    scores: Array
    hits: Array
    true_classes: Array


def match_tubes(
    truth: Sequence[Tube], found: Sequence[Tube], classes: Mapping[str, int], thresholds: Sequence[float]
) -> Matches:
    """Match whole tubes of one video, for video-mAP."""
    true_classes, found_classes = (np.array([classes[t.label] for t in x], dtype=int) for x in (truth, found))
    scores = np.array([_score(tube) for tube in found])
    rivals = _same_group(found_classes, true_classes)
    overlaps = np.full(rivals.shape, -1.0)
    for row, column in np.argwhere(rivals >= 0):
        overlaps[row, column] = tube_iou(found[row], truth[rivals[row, column]])
    return Matches(found_classes, scores, _claim(found_classes, scores, overlaps, thresholds), true_classes)


def match_frames(
    truth: Sequence[Tube], found: Sequence[Tube], classes: Mapping[str, int], thresholds: Sequence[float]
) -> Matches:
    """Match single boxes in every frame of one video, for frame-mAP."""
    true_groups, true_boxes, _ = _flatten(truth, classes)
    groups, boxes, scores = _flatten(found, classes)
    rivals = _same_group(groups, true_groups)
    overlaps = np.where(rivals >= 0, box_iou(boxes[:, None], true_boxes[rivals]), -1.0)
    hits = _claim(groups, scores, overlaps, thresholds)
    return Matches(groups % len(classes), scores, hits, true_groups % len(classes))


def _score(tube: Tube) -> float:
    return 1.0 if tube.score is None else tube.score


def _flatten(tubes: Sequence[Tube], classes: Mapping[str, int]) -> tuple[Array, Array, Array]:
    """Every box's group (one for each frame and class), corners and score."""
    groups, boxes, scores = [np.zeros(0, dtype=int)], [np.zeros((0, 4))], [np.zeros(0)]
    for tube in tubes:
        groups.append(np.arange(tube.start, tube.stop) * len(classes) + classes[tube.label])
        boxes.append(tube.boxes)
        scores.append(np.full(len(tube), _score(tube)) if tube.frame_scores is None else tube.frame_scores)
    return np.concatenate(groups), np.concatenate(boxes), np.concatenate(scores)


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
