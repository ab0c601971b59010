"""Normalising pooled features."""

import torch
from torch import Tensor, nn

MEMORY = 200  # batches that the running statistics span


class ScaledNorm(nn.Module):
    """L2-normalises maps (..., C, H, W), then multiplies by a learned scale.

    The scale starts where the values have a mean square of 1, since unit vectors would starve the next
    layer.
    """

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, maps: Tensor) -> Tensor:
        return maps * (self.scale * (maps.square().mean(dim=(-3, -2, -1), keepdim=True) + 1e-6).rsqrt())


class Standardize(nn.Module):
    """Centres and scales each feature of (K, *shape) by its running statistics over training.

    Batch norm would use each batch's own, and a batch may be a single video's near-identical tubes.
    """

    mean: Tensor
    square: Tensor
    batches: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("square", torch.ones(shape))
        self.register_buffer("batches", torch.zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            with torch.no_grad():
                weight = 1 / self.batches.add_(1).clamp(max=MEMORY)
                self.mean.lerp_(features.float().mean(dim=0), weight)
                self.square.lerp_(features.float().square().mean(dim=0), weight)
        return (features - self.mean) * (self.square - self.mean.square()).clamp(min=1e-4).rsqrt()
