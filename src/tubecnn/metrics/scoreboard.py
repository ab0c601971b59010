"""The sets of metrics that runs report, under the names that loggers and ``metrics.json`` get."""

import math
from collections.abc import Sequence
from dataclasses import replace

from torchmetrics import Metric

from tubecnn.metrics.detection import Accuracy, FrameMAP, ProposalRecall, VideoMAP
from tubecnn.structures import PROPOSAL, VideoRecord

STRICT = tuple(percent / 100 for percent in range(50, 100, 5))


class Scoreboard:
    """Scores videos one at a time.

    Args:
        classes: ``None`` if the tubes are unclassified proposals.
        located: False if the tubes' places were given rather than found, which leaves only accuracy.
    """

    def __init__(self, classes: Sequence[str] | None, located: bool = True) -> None:
        self.classified = classes is not None
        self.located = located
        self.metrics: dict[str, Metric] = {}
        if located:
            self.metrics["frame"] = FrameMAP(classes or [PROPOSAL])
            self.metrics["video"] = VideoMAP(classes or [PROPOSAL], (0.2, *STRICT))
            self.metrics["proposal_recall_50"] = ProposalRecall()
        if self.classified:
            self.metrics["accuracy"] = Accuracy()

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if not self.classified:
            truth = replace(truth, tubes=tuple(replace(tube, label=PROPOSAL) for tube in truth.tubes))
        for metric in self.metrics.values():
            metric.update(predicted, truth)

    def compute(self) -> dict[str, float]:
        """The figures that the videos define, each from 0 to 1."""
        values = {name: metric.compute() for name, metric in self.metrics.items()}
        if "frame" in values:
            frame, video = values.pop("frame"), values.pop("video")
            # Without classes the figure is an AP of proposals, not to be mistaken for a detector's mAP.
            pattern = "{}_map_{}" if self.classified else "proposal_{}_ap_{}"
            values[pattern.format("frame", 50)] = frame
            for name, value in ((20, video[0]), (50, video[1]), (75, video[6]), ("50_95", video[1:].mean())):
                values[pattern.format("video", name)] = value
        return {name: float(value) for name, value in sorted(values.items()) if not math.isnan(value)}
