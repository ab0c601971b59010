"""torchmetrics classes. Each is updated with one video's truth and predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from tubecnn.metrics.matching import Matches, match_frames, match_tubes
from tubecnn.metrics.precision import average_precision
from tubecnn.ops.tubes import tube_iou
from tubecnn.structures import Tube, VideoRecord


class MeanAveragePrecision(Metric):
    """mAP at each IoU threshold: the mean over the classes that have ground truth."""

    higher_is_better = True
    full_state_update = False
    rows: list[Tensor]
    truths: Tensor

    def __init__(self, classes: Sequence[str], thresholds: Sequence[float] = (0.5,), **options: Any) -> None:
        super().__init__(**options)
        self.classes = {name: index for index, name in enumerate(classes)}
        self.thresholds = tuple(thresholds)
        self.add_state("rows", [], dist_reduce_fx="cat")
        self.add_state("truths", torch.zeros(len(classes), dtype=torch.long), dist_reduce_fx="sum")

    def match(self, truth: Sequence[Tube], found: Sequence[Tube]) -> Matches:
        raise NotImplementedError

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        matches = self.match(truth.tubes, predicted.tubes)
        rows = np.column_stack([matches.classes, matches.scores, matches.hits])
        self.rows.append(torch.tensor(rows, dtype=torch.float64, device=self.device))
        counts = np.bincount(matches.true_classes, minlength=len(self.classes))
        self.truths += torch.tensor(counts, device=self.device)

    def compute(self) -> Tensor:
        """(thresholds,); NaN if there was no ground truth."""
        if not self.truths.any():
            return torch.full((len(self.thresholds),), torch.nan)
        rows = dim_zero_cat(self.rows).cpu().numpy()
        precisions = []
        for index, truths in enumerate(self.truths.tolist()):
            if truths:
                own = rows[rows[:, 0] == index]
                precisions.append(average_precision(own[:, 1], own[:, 2:], truths))
        return torch.tensor(np.mean(precisions, axis=0))


class FrameMAP(MeanAveragePrecision):
    """mAP of single boxes, over every frame, with or without action."""

    def match(self, truth: Sequence[Tube], found: Sequence[Tube]) -> Matches:
        return match_frames(truth, found, self.classes, self.thresholds)


class VideoMAP(MeanAveragePrecision):
    """mAP of whole tubes, by spatio-temporal IoU."""

    def match(self, truth: Sequence[Tube], found: Sequence[Tube]) -> Matches:
        return match_tubes(truth, found, self.classes, self.thresholds)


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
