"""The recognition network: a linked tube's class, or background."""

import torch
from torch import Tensor, nn

from tubecnn.models.dense import DenseStack, ScaledNorm
from tubecnn.ops.boxes import grow_boxes, mean_boxes
from tubecnn.ops.toi_pool import pool_in_space, pool_in_time, to_cells
from tubecnn.settings import RecognitionSettings
from tubecnn.structures import EncoderDescription


class RecognitionNetwork(nn.Module):
    """ToI pooling in two halves, so that a long video's cubes need not be kept, then a classifier."""

    def __init__(self, encoder: EncoderDescription, settings: RecognitionSettings, classes: int) -> None:
        super().__init__()
        self.geometry = encoder.cubes[encoder.top]
        self.settings = settings
        self.norm = ScaledNorm() if settings.normalize else nn.Identity()
        inputs = self.geometry.channels * settings.bins * settings.size**2
        self.dense = DenseStack(inputs, settings.hidden, classes + 1, settings.dropout)

    def pool(self, top: Tensor, boxes: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The spatial half: each slice is pooled in the mean box of the frames that it spans.

        Args:
            top: The top cubes of one video's clips, in order: (n, C, t, h, w).
            boxes: (K, n, T, 4), in the pixels of the resized clip.
            present: (K, n, T).

        Returns:
            Slices (K, n * t, C, H, W), and which of them each tube has (K, n * t).
        """
        present = present.unflatten(2, (top.shape[2], -1))
        boxes = mean_boxes(boxes.unflatten(2, (top.shape[2], -1)), present)
        cells = to_cells(grow_boxes(boxes, self.settings.margin), self.geometry).transpose(0, 1)
        slices = pool_in_space(top, cells, (self.settings.size,) * 2, self.settings.sampling)
        return slices.transpose(0, 1).flatten(1, 2), present.any(dim=3).flatten(1)

    def merge(self, slices: Tensor, present: Tensor | None = None, bins: int | None = None) -> Tensor:
        """The temporal half: slices (K, t, C, H, W) to (K, C, bins, H, W)."""
        if present is None:
            present = torch.ones(slices.shape[:2], dtype=torch.bool, device=slices.device)
        return pool_in_time(slices, present, bins or self.settings.bins, self.settings.reduction)

    def forward(self, pooled: Tensor) -> Tensor:
        """Logits (K, classes + 1) of pooled tubes (K, C, D, H, W); the last is background."""
        return self.dense(self.norm(pooled.flatten(1, 2)).flatten(1))
