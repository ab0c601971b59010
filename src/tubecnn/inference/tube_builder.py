"""Collecting one tube, piece by piece, in bounded memory."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.tracks import interpolate
from tubecnn.models.recognition import RecognitionNetwork
from tubecnn.structures import PROPOSAL, Tube

MAX_SLICES = 256
NEAR_STEP = 2  # up to this stride, every frame is next to one that was seen


def through_seen_frames(tube: Tube, frame_step: int) -> Tube:
    """Draw a tube straight between the frames that the encoder looked at; the TPN had to guess the others."""
    seen = np.arange(-tube.start % frame_step, len(tube), frame_step)
    if frame_step <= NEAR_STEP or len(seen) < 2:
        return tube
    boxes = tube.boxes.copy()
    boxes[seen[0] : seen[-1]] = interpolate(seen, boxes[seen], np.arange(seen[0], seen[-1]))
    return replace(tube, boxes=boxes)


def join_pieces(pieces: list[Tube], prior_frames: int, frame_step: int = 1) -> Tube:
    """One proposal from the linker's consecutive pieces.

    Its score is the mean of its frames', shrunk as if ``prior_frames`` more frames had scored nothing: a few
    confident frames are weaker evidence than many.
    """
    scores = np.concatenate([piece.frame_scores for piece in pieces if piece.frame_scores is not None])
    score = float(scores.sum(dtype=np.float64) / (len(scores) + prior_frames))
    boxes = np.concatenate([piece.boxes for piece in pieces])
    return through_seen_frames(Tube(PROPOSAL, pieces[0].start, boxes, score), frame_step)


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
