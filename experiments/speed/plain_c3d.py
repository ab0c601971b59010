"""C3D as ``nn.Conv3d``, ReLU and max-pooling, one after the other."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from tubecnn.models.c3d import C3D, LAYERS


class PlainC3D(C3D):
    def forward(self, clips: Tensor, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        wanted = layers or self.description.layers
        cubes, x = {}, clips.contiguous()
        for name, (_, pool) in LAYERS.items():
            x = F.relu(self.get_submodule(name)(x), inplace=True)
            if name in wanted:
                cubes[name] = x
            if pool != (1, 1, 1):
                x = F.max_pool3d(x, pool, ceil_mode=True)
        return cubes


def plain_copy(encoder: C3D) -> C3D:
    return PlainC3D.restore(encoder.export())


def build_plain_c3d(width: float, skip: str, **_: Any) -> C3D:
    """A ``_target_`` for the encoder group."""
    return PlainC3D(width, skip)
