"""Collecting one tube's features, piece by piece, in bounded memory."""

import torch
from torch import Tensor

from tubecnn.models.recognition import RecognitionNetwork

MAX_SLICES = 256


class TubeFeatures:
    """A tube's spatially pooled slices. Past ``MAX_SLICES``, neighbours are merged as ToI pooling would
    merge them, which moves the edges of its temporal bins by under 1 % of the tube."""

    def __init__(self, head: RecognitionNetwork) -> None:
        self.head = head
        self._groups: list[Tensor] = []  # each (C, H, W), standing for `_span` slices
        self._span = 1
        self._filled = 0  # how many slices the last group has, if it is not full

    def add(self, slices: Tensor) -> None:
        """Append slices (t, C, H, W)."""
        for new in slices:
            if self._filled:
                self._groups[-1] = self._combine(self._groups[-1], new, 1 / (self._filled + 1))
            else:
                self._groups.append(new.clone())
            self._filled = (self._filled + 1) % self._span
            if not self._filled and len(self._groups) == MAX_SLICES:
                pairs = zip(self._groups[::2], self._groups[1::2], strict=True)
                self._groups = [self._combine(first, second, 0.5) for first, second in pairs]
                self._span *= 2

    def probabilities(self) -> Tensor:
        """(classes + 1,), background last."""
        slices = torch.stack(self._groups)[None]
        present = torch.ones(slices.shape[:2], dtype=torch.bool, device=slices.device)
        return self.head(self.head.merge(slices, present))[0].float().softmax(dim=0)

    def _combine(self, old: Tensor, new: Tensor, weight: float) -> Tensor:
        return old.maximum(new) if self.head.settings.reduction == "max" else old.lerp(new, weight)
