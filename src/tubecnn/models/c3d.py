"""C3D's convolutional part (Tran et al., 2015), as in Table 1 of the T-CNN paper."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, cast

import numpy as np
from torch import Tensor, nn

from tubecnn.errors import UserError
from tubecnn.models.encoder import Encoder
from tubecnn.ops.blocked_convolution import NO_POOL, Pool
from tubecnn.ops.convolution import convolve_and_pool
from tubecnn.structures import CubeGeometry, EncoderDescription, Preprocessing

# Each convolution's channels at full width, and the max-pool (t, y, x) that follows it.
LAYERS: dict[str, tuple[int, Pool]] = {
    "conv1": (64, (1, 2, 2)),
    "conv2": (128, (2, 2, 2)),
    "conv3a": (256, NO_POOL),
    "conv3b": (256, (2, 2, 2)),
    "conv4a": (512, NO_POOL),
    "conv4b": (512, (2, 2, 2)),
    "conv5a": (512, NO_POOL),
    "conv5b": (512, NO_POOL),
}
# The paper names a block where it means the block's last convolution.
ALIASES = {"conv3": "conv3b", "conv4": "conv4b", "none": None}
# Random weights want inputs of about unit variance.
FROM_SCRATCH = Preprocessing(mean=(114.0, 114.0, 114.0), std=(57.0, 57.0, 57.0))
MOTION_GAIN = 4  # neighbouring frames differ much less than pixels do


class C3D(Encoder):
    """Eight 3x3x3 convolutions, randomly initialised.

    Args:
        width: Multiplies every layer's channels.
        skip: The layer of temporal skip pooling: conv1 to conv4, or ``None``.
    """

    kind = "c3d"

    def __init__(
        self,
        width: float = 1.0,
        skip: str | None = "conv2",
        preprocessing: Preprocessing = FROM_SCRATCH,
        frozen: bool = False,
    ) -> None:
        if skip is not None:
            skip = ALIASES.get(skip.lower(), skip.lower())
        if skip is not None and skip not in LAYERS:
            raise UserError(f"C3D has no layer {skip!r}. Set encoder.skip to none, conv1, conv2, conv3 or conv4.")
        super().__init__(EncoderDescription(preprocessing, _geometry(width), "conv5b", skip, False), frozen)
        self.width = width
        inputs = 3
        for name, cube in self.description.cubes.items():
            conv = nn.Conv3d(inputs, cube.channels, kernel_size=3, padding=1)
            nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
            nn.init.zeros_(conv.get_parameter("bias"))
            self.add_module(name, conv)
            inputs = cube.channels
        # Half of conv1 starts blind to whatever is still. Otherwise appearance drowns out motion, and
        # training from scratch takes many times longer to notice it.
        motion = self.get_parameter("conv1.weight").data[::2]
        motion.sub_(motion.mean(dim=2, keepdim=True)).mul_(MOTION_GAIN)

    def forward(self, clips: Tensor, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        """Map preprocessed clips (N, 3, T, H, W) to the cubes (N, C, t, h, w) of ``layers``, after ReLU."""
        wanted = set(layers or self.description.layers)
        if unknown := wanted - set(LAYERS):
            raise UserError(f"C3D has no layer {min(unknown)!r}; its layers are {', '.join(LAYERS)}.")
        cubes: dict[str, Tensor] = {}
        x = clips
        for name, (_, pool) in LAYERS.items():
            conv = cast(nn.Conv3d, self.get_submodule(name))
            if name not in wanted:
                (x,) = convolve_and_pool(x, conv, [pool])
            elif pool == NO_POOL or wanted == {*cubes, name}:
                cubes[name] = x = convolve_and_pool(x, conv, [NO_POOL])[0]
            else:
                cubes[name], x = convolve_and_pool(x, conv, [NO_POOL, pool])
            if wanted == set(cubes):
                break
        return cubes

    def export(self) -> dict[str, Any]:
        return {
            "width": self.width,
            "skip": self.description.skip,
            "preprocessing": asdict(self.description.preprocessing),
            "frozen": self.frozen,
            "state": {name: value.cpu() for name, value in self.state_dict().items()},
        }

    @classmethod
    def restore(cls, data: dict[str, Any]) -> "C3D":
        encoder = cls(data["width"], data["skip"], Preprocessing(**data["preprocessing"]), data["frozen"])
        encoder.load_state_dict(data["state"])
        return encoder


def _geometry(width: float) -> dict[str, CubeGeometry]:
    cubes = {}
    stride = np.ones(3, dtype=int)
    for name, (channels, pool) in LAYERS.items():
        t, y, x = map(int, stride)
        # Padded convolutions keep a cell's centre, and each pool puts it mid-window.
        offset = ((t - 1) / 2, (y - 1) / 2, (x - 1) / 2)
        cubes[name] = CubeGeometry(max(1, round(channels * width)), (t, y, x), offset)
        stride = stride * pool
    return cubes
