"""torchmetrics classes. Each is updated with one video's truth and predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from tubecnn.metrics.matching import ERRORS, Matches, match_frames, match_tubes
from tubecnn.metrics.precision import Curve, average_precision, precision_at_hits, ranked_curve, trapezoids
from tubecnn.metrics.roc import TUBES_PER_VIDEO, class_roc, mean_roc
from tubecnn.metrics.temporal import match_spans
from tubecnn.ops.tubes import tube_iou
from tubecnn.settings import ScoringProtocol
from tubecnn.structures import Array, VideoRecord


class Ranking(NamedTuple):
    """One class's detections in all videos, with the fields of ``Matches``, and how many ``truths`` it has."""

    scores: Array
    hits: Array
    ignored: Array
    tags: Array
    truths: int

    def counted(self, column: int, among: Array | bool = True) -> "Ranking":
        """At one threshold, without the misses that are to be ignored."""
        rows = (self.hits[:, column] | ~self.ignored) & among
        return Ranking(
            self.scores[rows], self.hits[rows, column, None], self.ignored[rows], self.tags[rows], self.truths
        )


class MeanAveragePrecision(Metric):
    """mAP at each IoU threshold: the mean over the classes that have ground truth."""

    higher_is_better = True
    full_state_update = False
    rows: list[Tensor]
    truths: Tensor
    overlaps: Tensor

    def __init__(
        self,
        classes: Sequence[str],
        thresholds: Sequence[float] = (0.5,),
        protocol: ScoringProtocol = "voc",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.classes = {name: index for index, name in enumerate(classes)}
        self.thresholds = tuple(thresholds)
        self.protocol = protocol
        self.add_state("rows", [], dist_reduce_fx="cat")
        self.add_state("truths", torch.zeros(len(classes), dtype=torch.long), dist_reduce_fx="sum")
        self.add_state("overlaps", torch.zeros(len(classes), dtype=torch.float64), dist_reduce_fx="sum")

    def match(self, predicted: VideoRecord, truth: VideoRecord) -> Matches | None:
        """``None`` for a video whose truth cannot judge these detections."""
        raise NotImplementedError

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if (matches := self.match(predicted, truth)) is None:
            return
        rows = np.column_stack([matches.classes, matches.scores, matches.ignored, matches.tags, matches.hits])
        self.rows.append(torch.as_tensor(rows, dtype=torch.float64, device=self.device))
        for state, weights in ((self.truths, None), (self.overlaps, matches.best)):
            state += torch.as_tensor(np.bincount(matches.true_classes, weights, len(self.classes))).to(state)

    def rankings(self) -> dict[str, Ranking]:
        """Of each class that has ground truth."""
        if not self.truths.any():
            return {}
        rows = dim_zero_cat(self.rows).cpu().numpy()
        rows = rows[np.argsort(rows[:, 0].astype(np.int16), kind="stable")]
        parts = np.split(rows, np.searchsorted(rows[:, 0], np.arange(1, len(self.classes))))
        return {
            name: Ranking(part[:, 1], part[:, 4:] > 0, part[:, 2] > 0, part[:, 3], truths)
            for name, part, truths in zip(self.classes, parts, self.truths.tolist(), strict=True)
            if truths
        }

    def average_precisions(self) -> dict[str, Array]:
        """Each class's AP (thresholds,)."""
        columns = range(len(self.thresholds))
        return {
            name: np.concatenate([self._area(ranking.counted(c)) for c in columns])
            if ranking.ignored.any()
            else self._area(ranking)
            for name, ranking in self.rankings().items()
        }

    def curves(self, threshold: float) -> dict[str, Curve]:
        """Each class's precision over recall."""
        counted = {name: r.counted(self.thresholds.index(threshold)) for name, r in self.rankings().items()}
        return {name: ranked_curve(r.scores, r.hits, r.truths) for name, r in counted.items()}

    def compute(self) -> Tensor:
        """(thresholds,); NaN if there was no ground truth."""
        each = list(self.average_precisions().values())
        return torch.tensor(np.mean(each, axis=0)) if each else torch.full((len(self.thresholds),), torch.nan)

    def _area(self, ranking: Ranking) -> Array:
        return average_precision(ranking.scores, ranking.hits, ranking.truths, self.protocol)


class FrameMAP(MeanAveragePrecision):
    """mAP of single boxes, over every frame, with or without action."""

    def match(self, predicted: VideoRecord, truth: VideoRecord) -> Matches | None:
        return match_frames(predicted, truth, self.classes, self.thresholds) if truth.located else None

    def mabo(self) -> float:
        """Each true box's best overlap with any detection, averaged within classes and then over them."""
        return float((self.overlaps / self.truths).nanmean())

    def errors(self) -> dict[str, float]:
        """How much of the area above the precision curve each kind of error takes, at the first threshold."""
        areas = []
        for ranking in (each.counted(0) for each in self.rankings().values()):
            wrong = (ranking.tags[:, None] == np.arange(len(ERRORS))) & ~ranking.hits
            curve = ranked_curve(ranking.scores, ranking.hits, ranking.truths, wrong)
            areas.append([*trapezoids(curve, first=0.0), 1 - ranking.hits.sum() / ranking.truths])
        return dict(zip((*ERRORS, "missed"), np.mean(areas, axis=0).tolist(), strict=True)) if areas else {}


class VideoMAP(MeanAveragePrecision):
    """mAP of whole tubes, by spatio-temporal IoU."""

    def match(self, predicted: VideoRecord, truth: VideoRecord) -> Matches | None:
        return match_tubes(predicted, truth, self.classes, self.thresholds) if truth.located else None

    def roc(self, threshold: float) -> tuple[Array, Array]:
        """The mean curve's false and true positive rates; there must have been ground truth."""
        column = self.thresholds.index(threshold)
        counted = [each.counted(column, each.tags < TUBES_PER_VIDEO) for each in self.rankings().values()]
        return mean_roc([class_roc(each.scores, each.hits[:, 0], each.truths) for each in counted])


class TemporalMAP(MeanAveragePrecision):
    """mAP of when actions happen, wherever they are, by THUMOS'14's rules under either protocol."""

    def match(self, predicted: VideoRecord, truth: VideoRecord) -> Matches | None:
        timed = truth.located or any(span.label for span in truth.spans)
        return match_spans(predicted, truth, self.classes, self.thresholds) if timed else None

    def _area(self, ranking: Ranking) -> Array:
        return precision_at_hits(ranking.scores, ranking.hits, ranking.truths)


class Share(Metric):
    """Successes over trials; NaN if there were none."""

    higher_is_better = True
    full_state_update = False
    successes: Tensor
    trials: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("successes", torch.tensor(0), dist_reduce_fx="sum")
        self.add_state("trials", torch.tensor(0), dist_reduce_fx="sum")

    def count(self, outcomes: Sequence[bool]) -> None:
        self.successes += sum(outcomes)
        self.trials += len(outcomes)

    def compute(self) -> Tensor:
        return self.successes.double() / self.trials


class Accuracy(Share):
    """The share of videos with a label that were given that label."""

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if truth.label is not None:
            self.count([predicted.label == truth.label])


class ProposalRecall(Share):
    """The share of true tubes that some predicted tube, of any class, overlaps by ``threshold``."""

    def __init__(self, threshold: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        self.threshold = threshold

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        self.count([any(tube_iou(a, b) >= self.threshold for b in predicted.tubes) for a in truth.tubes])
