"""The sets of metrics that runs report, under the names that loggers and ``metrics.json`` get."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torchmetrics import Metric

from tubecnn.metrics.classification import Confusion, JointPCK
from tubecnn.metrics.detection import Accuracy, FrameMAP, ProposalRecall, TemporalMAP, VideoMAP
from tubecnn.metrics.roc import area
from tubecnn.settings import Scoring
from tubecnn.structures import PROPOSAL, Array, VideoRecord

STRICT = tuple(percent / 100 for percent in range(50, 100, 5))
VIDEO = (0.2, 0.5, 0.75)
TEMPORAL = (0.3, 0.5, 0.7)
ROC = (0.2, 0.3, 0.4, 0.5, 0.6)


class Scoreboard:
    """Scores videos one at a time. Every rank scores all videos, so its metrics do not synchronise."""

    def __init__(self, classes: Sequence[str] = (), scoring: Scoring | None = None, **metrics: Metric) -> None:
        self.classes = classes
        self.scoring = scoring or Scoring()
        self.metrics = metrics
        for metric in metrics.values():
            metric.sync_on_compute = metric._to_sync = False

    @classmethod
    def of_tubes(cls, classes: Sequence[str] = (), scoring: Scoring | None = None) -> "Scoreboard":
        """With no classes, the tubes are unclassified proposals."""
        names, scoring = classes or [PROPOSAL], scoring or Scoring()
        return cls(
            classes,
            scoring,
            frame=FrameMAP(names, protocol=scoring.protocol),
            video=VideoMAP(names, sorted({*VIDEO, *ROC, *STRICT, *scoring.thresholds}), scoring.protocol),
            temporal=TemporalMAP(names, sorted({*TEMPORAL, *scoring.thresholds})),
            proposal_recall_50=ProposalRecall(),
            **(cls.of_labels(classes).metrics if classes else {}),
        )

    @classmethod
    def of_labels(cls, classes: Sequence[str], joints: bool = False) -> "Scoreboard":
        estimated = cls.of_joints().metrics if joints else {}
        return cls(classes, None, accuracy=Accuracy(), confusion=Confusion(classes), **estimated)

    @classmethod
    def of_joints(cls) -> "Scoreboard":
        return cls((), None, joint_pck_20=JointPCK(0.2))

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if not self.classes:
            truth = as_proposals(truth)
        for metric in self.metrics.values():
            metric.update(predicted, truth)

    @property
    def tubes(self) -> tuple[FrameMAP, VideoMAP] | None:
        """The metrics of boxes, if there are any and the truth had boxes."""
        frame, video = self.metrics.get("frame"), self.metrics.get("video")
        return (
            (frame, video)
            if isinstance(frame, FrameMAP) and isinstance(video, VideoMAP) and video.truths.any()
            else None
        )

    @property
    def spans(self) -> TemporalMAP | None:
        metric = self.metrics.get("temporal")
        return metric if isinstance(metric, TemporalMAP) and metric.truths.any() else None

    def confusion(self) -> Array:
        """(true, predicted), with a last column for no answer; empty on a board without classes."""
        return self.metrics["confusion"].compute().cpu().numpy() if "confusion" in self.metrics else np.zeros((0, 1))

    def compute(self) -> dict[str, float]:
        """The figures that the videos define, each from 0 to 1."""
        shares = ("accuracy", "proposal_recall_50", "joint_pck_20")
        values = {name: float(self.metrics[name].compute()) for name in shares if name in self.metrics}
        values |= self._precisions()
        if self.tubes and self.classes:
            frame, video = self.tubes
            values |= {f"auc_{percent(level)}": area(*video.roc(level)) for level in ROC}
            values |= {f"error_{kind}": share for kind, share in frame.errors().items()}
            values["mabo"] = frame.mabo()
        if "frame" not in self.metrics and (counts := self.confusion()).any():
            rows = zip(self.classes, counts.diagonal(), counts.sum(axis=1), strict=True)
            each = {f"class_accuracy/{name}": right / total for name, right, total in rows if total}
            values |= {"mean_class_accuracy": np.mean(list(each.values())), **each}
        return {name: min(float(value), 1.0) for name, value in sorted(values.items()) if not math.isnan(value)}

    def _precisions(self) -> dict[str, float]:
        # Without classes the figure is an AP of proposals, not to be mistaken for a detector's mAP.
        pattern = "{}_map_{}" if self.classes else "proposal_{}_ap_{}"
        extra = self.scoring.thresholds
        values: dict[str, float] = {}
        for kind, levels in (("frame", (0.5,)), ("video", VIDEO + extra), ("temporal", TEMPORAL + extra)):
            metric = self.metrics.get(kind)
            if not isinstance(metric, FrameMAP | VideoMAP | TemporalMAP) or not (each := metric.average_precisions()):
                continue
            means = dict(zip(metric.thresholds, np.mean(list(each.values()), axis=0), strict=True))
            values |= {pattern.format(kind, percent(level)): means[level] for level in levels}
            if kind == "video":
                values[pattern.format(kind, "50_95")] = np.mean([means[level] for level in STRICT])
            if self.classes:
                values |= {
                    f"class_{kind}_ap_50/{name}": aps[metric.thresholds.index(0.5)] for name, aps in each.items()
                }
        return values


def percent(level: float) -> str:
    """0.05 is "05", and 0.125 is "12.5"."""
    return f"{round(100 * level, 6):02g}"


def as_proposals(video: VideoRecord) -> VideoRecord:
    """With all its actions in one class."""
    tubes = tuple(replace(tube, label=PROPOSAL) for tube in video.tubes)
    return replace(video, tubes=tubes, spans=tuple(replace(s, label=s.label and PROPOSAL) for s in video.spans))
