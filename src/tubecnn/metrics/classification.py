"""torchmetrics classes for a video's label and joints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric

from tubecnn.metrics.detection import Share
from tubecnn.structures import VideoRecord


class Confusion(Metric):
    """Counts (true, predicted) of the videos that have a label; a last column is for those given none."""

    full_state_update = False
    counts: Tensor

    def __init__(self, classes: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.classes = {name: index for index, name in enumerate(classes)}
        self.add_state("counts", torch.zeros(len(classes), len(classes) + 1, dtype=torch.long), dist_reduce_fx="sum")

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        if truth.label is not None:
            self.counts[self.classes[truth.label], self.classes.get(predicted.label or "", -1)] += 1

    def compute(self) -> Tensor:
        return self.counts


class JointPCK(Share):
    """The share of visible joints in the picture that are found within ``threshold`` times the actor's size,
    which is the longer side of the box around that frame's visible joints."""

    def __init__(self, threshold: float = 0.2, **options: Any) -> None:
        super().__init__(**options)
        self.threshold = threshold

    def update(self, predicted: VideoRecord, truth: VideoRecord) -> None:
        assert predicted.joints is not None and truth.joints is not None
        points, visible = truth.joints.points, truth.joints.visible
        shown = visible[..., None]
        sides = points.max(axis=1, where=shown, initial=-1e9) - points.min(axis=1, where=shown, initial=1e9)
        near = np.linalg.norm(predicted.joints.points - points, axis=2) <= self.threshold * sides.max(axis=1)[:, None]
        self.count(near[visible & ((points >= 0) & (points < truth.size[::-1])).all(axis=2)].tolist())
