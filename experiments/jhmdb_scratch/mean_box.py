"""A run beside detectors that always answer with the mean training box: ``python mean_box.py RUN``."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tubecnn.cli.datasets import read_dataset
from tubecnn.cli.run_folder import RunFolder
from tubecnn.data.tubes_json import read_tubes
from tubecnn.metrics.evaluation import evaluate
from tubecnn.reporting.tables import markdown_table
from tubecnn.settings import Scoring
from tubecnn.structures import Annotations, Array, Tube, VideoRecord

METRICS = ("proposal_recall_50", "frame_map_50", "video_map_20", "video_map_50", "accuracy")


def mean_box(videos: Sequence[VideoRecord]) -> Array:
    """(4,), in a picture of size 1."""
    return np.concatenate([t.resized(video.size, (1, 1)).boxes for video in videos for t in video.tubes]).mean(axis=0)


def in_box(video: VideoRecord, box: Array, scores: Mapping[str, float]) -> VideoRecord:
    """With that box in every frame, once for each class."""
    tubes = (Tube(label, 0, np.tile(box, (video.frames, 1)), score) for label, score in scores.items())
    return replace(video, tubes=tuple(tube.resized((1, 1), video.size) for tube in tubes), label=None)


def systems(found: Sequence[VideoRecord], training: Sequence[VideoRecord]) -> dict[str, list[VideoRecord]]:
    """Each system's answers, from the model's, whose tubes are in order of score."""
    box, counts = mean_box(training), Counter(tube.label for video in training for tube in video.tubes)
    priors = {label: count / counts.total() for label, count in counts.items()}
    return {
        "the mean box, classes by their frequency": [in_box(video, box, priors) for video in found],
        "the mean box, the model's class scores": [
            in_box(video, box, {tube.label: tube.score or 0 for tube in reversed(video.tubes)}) for video in found
        ],
        "the model, its best place only": [
            replace(video, tubes=tuple(t for t in video.tubes if np.array_equal(t.boxes, video.tubes[0].boxes)))
            for video in found
        ],
        "the model": list(found),
    }


def main(run: RunFolder) -> None:
    dataset, rows = read_dataset(run.read_config()), []
    truth = dataset.with_videos(dataset.split("test"))
    for name, answers in systems(read_tubes(run.predictions).videos, dataset.split("train")).items():
        scores = evaluate(Annotations(dataset.classes, tuple(answers)), truth, Scoring()).scores
        rows.append([name, *(f"{100 * scores[f'test/{metric}']:.1f}" for metric in METRICS)])
    print(markdown_table(["", *METRICS], rows))


if __name__ == "__main__":
    main(RunFolder(Path(sys.argv[1])))
