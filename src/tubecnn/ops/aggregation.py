"""Turning the descriptors of a video's clips into one."""

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.settings import Aggregation


class Aggregator:
    """Turns consecutive clips' values into L2-normalised descriptors.

    "mean" and "max_min" are the paper's, over clips. "moments" is over frames: the mean of each half of the
    video, and the standard deviation. ``None`` keeps a descriptor for each clip.
    """

    def __init__(self, aggregation: Aggregation | None) -> None:
        self.aggregation = aggregation
        self._parts: list[Tensor] = []

    def add(self, values: Tensor, real: Tensor) -> None:
        """Take clips' values (N, L, D), and which of the L rows are not padding (N, L)."""
        # The paper's two keep a running total, since a long video's cubes of neighbours would fill gigabytes.
        if self.aggregation == "mean":
            self._parts = [torch.stack([values.sum(dim=0), *self._parts]).sum(dim=0)]
        elif self.aggregation == "max_min":
            extremes = torch.stack([values.amax(dim=0), -values.amin(dim=0)])
            self._parts = [torch.stack([extremes, *self._parts]).amax(dim=0)]
        else:
            self._parts.append(values.flatten(1) if self.aggregation is None else values[real])

    def result(self) -> Tensor:
        """(1, D'), or (clips, L * D) for ``None``."""
        rows = torch.cat(self._parts)
        if self.aggregation == "moments":
            half = (len(rows) + 1) // 2
            spread = rows.std(dim=0, correction=0)
            rows = F.normalize(torch.stack([rows[:half].mean(dim=0), rows[-half:].mean(dim=0), spread]))
        return F.normalize(rows if self.aggregation is None else rows.view(1, -1))
