"""Frame- and video-mAP by a loop over the detections, the way that ACT and MOC score."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tubecnn.structures import Array, Tube, VideoRecord

Pairs = Sequence[tuple[VideoRecord, VideoRecord]]  # predicted, true
Entries = dict[str, list[tuple[Hashable, float, Any]]]  # each class's places, scores, and boxes or tubes
Overlaps = Callable[[list[Any], Any], Array]


def frame_map(pairs: Pairs, thresholds: Sequence[float]) -> list[float]:
    def boxes(videos: Sequence[VideoRecord]) -> Entries:
        entries: Entries = defaultdict(list)
        for video in videos:
            for tube in video.tubes:
                for index, box in enumerate(tube.boxes):
                    score = tube.score if tube.frame_scores is None else tube.frame_scores[index]
                    entries[tube.label].append(((video.id, tube.start + index), score or 0, box))
        return entries

    return _mean_aps(*map(boxes, zip(*pairs, strict=True)), lambda rivals, box: _iou(np.array(rivals), box), thresholds)


def video_map(pairs: Pairs, thresholds: Sequence[float]) -> list[float]:
    def tubes(videos: Sequence[VideoRecord]) -> Entries:
        entries: Entries = defaultdict(list)
        for video in videos:
            for tube in video.tubes:
                entries[tube.label].append((video.id, tube.score or 0, tube))
        return entries

    def overlaps(rivals: list[Tube], tube: Tube) -> Array:
        return np.array([_tube_iou(rival, tube) for rival in rivals])

    return _mean_aps(*map(tubes, zip(*pairs, strict=True)), overlaps, thresholds)


def _mean_aps(found: Entries, truth: Entries, overlaps: Overlaps, thresholds: Sequence[float]) -> list[float]:
    for entries in found.values():
        entries.sort(key=lambda entry: -entry[1])
    return [_mean_ap(found, truth, overlaps, threshold) for threshold in thresholds]


def _mean_ap(found: Entries, truth: Entries, overlaps: Overlaps, threshold: float) -> float:
    areas = []
    for label, entries in truth.items():
        free = defaultdict(list)
        for place, _, item in entries:
            free[place].append(item)
        hits, points = 0, [(0.0, 1.0)]
        for rank, (place, _, item) in enumerate(found[label], start=1):
            if free.get(place):
                values = overlaps(free[place], item)
                if values.max() >= threshold:
                    del free[place][values.argmax()]
                    hits += 1
            points.append((hits / len(entries), hits / rank))
        recall, precision = np.array(points).T
        areas.append(np.diff(recall) @ (precision[1:] + precision[:-1]) / 2)
    return float(np.mean(areas))


def _iou(a: Array, b: Array) -> Array:
    sides = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0)
    shared = sides[..., 0] * sides[..., 1]
    first, second = ((box[..., 2] - box[..., 0]) * (box[..., 3] - box[..., 1]) for box in (a, b))
    return shared / (first + second - shared)


def _tube_iou(a: Tube, b: Tube) -> float:
    start, stop = max(a.start, b.start), min(a.stop, b.stop)
    if start >= stop:
        return 0.0
    overlaps = _iou(a.boxes[start - a.start : stop - a.start], b.boxes[start - b.start : stop - b.start])
    return float(overlaps.sum()) / (max(a.stop, b.stop) - min(a.start, b.start))
