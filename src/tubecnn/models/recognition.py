"""The recognition network: a linked tube's class, or background."""

import math

import torch
from torch import Tensor, nn

from tubecnn.models.dense import DenseStack
from tubecnn.models.norms import ScaledNorm, Standardize
from tubecnn.ops.boxes import grow_boxes, mean_boxes
from tubecnn.ops.toi_pool import pool_in_space, pool_in_time, slope_in_time, to_cells
from tubecnn.settings import RecognitionSettings, Reduction
from tubecnn.structures import EncoderDescription

EXTRA_BINS = {"moments": 1, "trend": 2}


class RecognitionNetwork(nn.Module):
    """ToI pooling in two halves, so that a long video's cubes need not be kept, then a classifier."""

    def __init__(self, encoder: EncoderDescription, settings: RecognitionSettings, classes: int) -> None:
        super().__init__()
        self.geometry = encoder.cubes[encoder.top]
        self.settings = settings
        self.extra_bins = EXTRA_BINS.get(settings.reduction, 0)
        shape = (settings.bins + self.extra_bins, self.geometry.channels, settings.size, settings.size)
        self.norm = nn.Sequential()
        if settings.normalize == "standard":
            self.norm.append(Standardize(shape))
        if settings.normalize != "none":
            self.norm.append(ScaledNorm())
        self.dense = DenseStack(math.prod(shape), settings.hidden, classes + 1, settings.dropout)

    def pool(self, top: Tensor, boxes: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The spatial half: each slice is pooled in the mean box of the frames that it spans.

        Args:
            top: The top cubes of one video's clips, in order: (n, C, t, h, w).
            boxes: (K, n, T, 4), in the pixels of the resized clip.
            present: (K, n, T).

        Returns:
            Slices (K, n * t, C, H, W), and which of them each tube has (K, n * t). For "moments" and "trend",
            the slices' squares follow as C more channels.
        """
        present = present.unflatten(2, (top.shape[2], -1))
        boxes = mean_boxes(boxes.unflatten(2, (top.shape[2], -1)), present)
        cells = to_cells(grow_boxes(boxes, self.settings.margin), self.geometry).transpose(0, 1)
        slices = pool_in_space(top, cells, (self.settings.size,) * 2, self.settings.sampling)
        if self.extra_bins:
            slices = torch.cat([slices.float(), slices.float().square()], dim=3)
        return slices.transpose(0, 1).flatten(1, 2), present.any(dim=3).flatten(1)

    def merge(self, slices: Tensor, present: Tensor) -> Tensor:
        """The temporal half: ``pool``'s results to (K, C, bins, H, W).

        "moments" gives each bin's mean, and as one more bin the standard deviation over the whole tube.
        "trend" adds the slope, which tells sitting down from standing up.
        """
        reduction: Reduction = "max" if self.settings.reduction == "max" else "mean"
        with torch.autocast(slices.device.type, enabled=False):  # a variance needs full precision
            pooled = pool_in_time(slices, present, self.settings.bins, reduction)
            if not self.extra_bins:
                return pooled
            means, squares = pooled.chunk(2, dim=1)
            variance = squares.mean(dim=2, keepdim=True) - means.mean(dim=2, keepdim=True).square()
            parts = [means, variance.clamp(min=1e-4).sqrt()]
            if self.settings.reduction == "trend":
                parts.append(slope_in_time(slices.chunk(2, dim=2)[0], present))
        return torch.cat(parts, dim=2)

    def forward(self, pooled: Tensor) -> Tensor:
        """Logits (K, classes + 1) of merged tubes (K, C, bins, H, W); the last is background."""
        return self.dense(self.norm(pooled.transpose(1, 2)).flatten(1))
