"""The sets of metrics that runs report, under the names that loggers and ``metrics.json`` get."""

import math
from collections.abc import Sequence
from dataclasses import replace

from torchmetrics import Metric

from tubecnn.metrics.classification import Confusion, JointPCK
from tubecnn.metrics.detection import Accuracy, FrameMAP, ProposalRecall, VideoMAP
from tubecnn.structures import PROPOSAL, Array, VideoRecord

STRICT = tuple(percent / 100 for percent in range(50, 100, 5))


class Scoreboard:
    """Scores videos one at a time."""

    def __init__(self, classes: Sequence[str] = (), **metrics: Metric) -> None:
        self.classes = classes
        self.metrics = metrics

    @classmethod
    def of_tubes(cls, classes: Sequence[str] = ()) -> "Scoreboard":
        """With no classes, the tubes are unclassified proposals."""
        names = classes or [PROPOSAL]
        located = {"frame": FrameMAP(names), "video": VideoMAP(names, (0.2, *STRICT))}
        labelled = {"accuracy": Accuracy()} if classes else {}
        return cls(classes, **located, **labelled, proposal_recall_50=ProposalRecall())

    @classmethod
    def of_labels(cls, classes: Sequence[str], joints: bool = False) -> "Scoreboard":
        estimated = cls.of_joints().metrics if joints else {}
        return cls(classes, accuracy=Accuracy(), confusion=Confusion(classes), **estimated)

    @classmethod
    def of_joints(cls) -> "Scoreboard":
        return cls(joint_pck_20=JointPCK(0.2))

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if not self.classes:
            truth = replace(truth, tubes=tuple(replace(tube, label=PROPOSAL) for tube in truth.tubes))
        for metric in self.metrics.values():
            metric.update(predicted, truth)

    def confusion(self) -> Array:
        """(true, predicted), on a board ``of_labels``."""
        return self.metrics["confusion"].compute().cpu().numpy()

    def compute(self) -> dict[str, float]:
        """The figures that the videos define, each from 0 to 1."""
        values = {name: metric.compute() for name, metric in self.metrics.items()}
        if "frame" in values:
            frame, video = values.pop("frame"), values.pop("video")
            # Without classes the figure is an AP of proposals, not to be mistaken for a detector's mAP.
            pattern = "{}_map_{}" if self.classes else "proposal_{}_ap_{}"
            values[pattern.format("frame", 50)] = frame
            for name, value in ((20, video[0]), (50, video[1]), (75, video[6]), ("50_95", video[1:].mean())):
                values[pattern.format("video", name)] = value
        if "confusion" in values:
            counts = values.pop("confusion").double()
            each = counts.diag() / counts.sum(dim=1)
            values["mean_class_accuracy"] = each.nanmean()
            values.update({f"class_accuracy/{name}": value for name, value in zip(self.classes, each, strict=True)})
        return {name: float(value) for name, value in sorted(values.items()) if not math.isnan(value)}
