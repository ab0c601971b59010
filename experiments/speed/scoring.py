"""Frame- and video-mAP at the size of UCF101-24's test split."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from experiments.speed import plain_map
from experiments.speed.plain_map import Pairs
from experiments.speed.timing import Row, Setting, side_by_side
from tubecnn.metrics.detection import FrameMAP, VideoMAP
from tubecnn.metrics.scoreboard import ROC, STRICT, VIDEO
from tubecnn.structures import Tube, VideoRecord

CLASSES = [f"class {index}" for index in range(24)]
THRESHOLDS = sorted({*VIDEO, *ROC, *STRICT})
FRAMES, TUBES = 175, 9  # of a video; with 910 videos, about a million boxes


def mean_average_precision(setting: Setting, videos: int = 910) -> Iterator[Row]:
    pairs = detections(videos)
    boxes = sum(len(tube) for predicted, _ in pairs for tube in predicted.tubes)
    for name, frame_levels in (("0.5", [0.5]), ("all", THRESHOLDS)):
        works = [partial(score, pairs, frame_levels) for score in (_ours, _plain)]
        (ours, baseline), results = side_by_side(works, setting.rounds)
        work = f"Video-mAP at {len(THRESHOLDS)} thresholds and frame-mAP at {name}, {boxes:,} boxes"
        yield Row(work, ours, baseline, f"{np.abs(np.subtract(*results)).max():.0e} apart")


def detections(videos: int) -> Pairs:
    random = np.random.default_rng(0)
    return [_pair(str(index), CLASSES[index % len(CLASSES)], random) for index in range(videos)]


def _ours(pairs: Pairs, frame_levels: list[float]) -> list[float]:
    metrics = FrameMAP(CLASSES, frame_levels, "act"), VideoMAP(CLASSES, THRESHOLDS, "act")
    for metric in metrics:
        for pair in pairs:
            metric.update(*pair)
    return [value for metric in metrics for value in metric.compute().reshape(-1).tolist()]


def _plain(pairs: Pairs, frame_levels: list[float]) -> list[float]:
    return plain_map.frame_map(pairs, frame_levels) + plain_map.video_map(pairs, THRESHOLDS)


def _pair(name: str, label: str, random: np.random.Generator) -> tuple[VideoRecord, VideoRecord]:
    """One or two actors, and detections that follow them more or less closely, a third in the right class."""
    tracks = []
    for _ in range(random.integers(1, 3)):
        corners = random.uniform(70, 100, 2) + random.normal(0, 1, (FRAMES, 2)).cumsum(axis=0)
        tracks.append(np.hstack([corners, corners + random.uniform(50, 120, 2)]))

    def tube(track: np.ndarray, label: str, noise: float) -> Tube:
        start, stop = random.integers(0, FRAMES * 0.3), random.integers(FRAMES * 0.7, FRAMES)
        boxes = (track[start:stop] + random.uniform(-noise, noise, (stop - start, 4))).astype(np.float32)
        return Tube(label, int(start), boxes, random.random(), random.random(len(boxes)))

    labels = [label if random.random() < 1 / 3 else CLASSES[random.integers(len(CLASSES))] for _ in range(TUBES)]
    found = [tube(tracks[index % len(tracks)], each, random.uniform(1, 24)) for index, each in enumerate(labels)]
    true = [tube(track, label, 0) for track in tracks]
    return tuple(VideoRecord(name, 320, 320, FRAMES, tubes=tuple(tubes)) for tubes in (found, true))
