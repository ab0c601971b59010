"""The contract between an encoder and everything that reads its features."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from tubecnn.data.cache import ArrayCache
from tubecnn.data.frames import FRAMES, Inputs
from tubecnn.data.sources import ClipSource, FeatureSource, FrameSource
from tubecnn.errors import UserError
from tubecnn.ops.constants import constant
from tubecnn.settings import ClipSettings
from tubecnn.structures import EncoderDescription


class Encoder(nn.Module, ABC):
    """Maps clips to named feature cubes.

    Attributes:
        frozen: Whether training must leave the weights alone.
        dense_layers: Pretrained ``(weight, bias)`` pairs that followed the top cube; a head of the same
            shape starts from them. They are not saved.
    """

    kind: ClassVar[str]

    def __init__(self, description: EncoderDescription, frozen: bool) -> None:
        super().__init__()
        self.description = description
        self.frozen = frozen
        self.dense_layers: list[tuple[Tensor, Tensor]] = []

    @abstractmethod
    def forward(self, clips: Tensor, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        """Map preprocessed clips (N, 3, T, H, W) to cubes (N, C, t, h, w); by default, those with a role."""

    @abstractmethod
    def export(self) -> dict[str, Any]:
        """Plain data and tensors from which ``restore`` rebuilds this encoder offline."""

    @classmethod
    @abstractmethod
    def restore(cls, data: dict[str, Any]) -> "Encoder":
        """The inverse of ``export``."""

    def identity(self) -> str:
        """Text that, with the description, determines the features."""
        return f"{self.kind} {weights_hash(self)} {self.device.type}"

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def check_clip(self, clip: ClipSettings) -> None:
        stride = self.description.cubes[self.description.top].stride[0]
        if clip.length % stride:
            raise UserError(
                f"The encoder has one slice for every {stride} frames, so clip.length must be a multiple "
                f"of {stride}, not {clip.length}."
            )

    def source(self, cache: ArrayCache, clip: ClipSettings, features: bool = True) -> ClipSource:
        """Cached features where they can be had and ``features`` allows, else frames. Call it on the device."""
        if features and self.frozen and self.description.frame_wise:
            return FeatureSource(cache, clip, self.description, self.encode, self.identity())
        return FrameSource(cache, clip, self.description)

    def preprocess(self, frames: Tensor) -> Tensor:
        """RGB uint8 (N, T, H, W, 3) to floats (N, 3, T, H, W), channels last in memory."""
        recipe = self.description.preprocessing
        values = (frames.flip(-1) if recipe.order == "bgr" else frames).float()
        values.sub_(constant(recipe.mean, values)).div_(constant(recipe.std, values))
        return values.permute(0, 4, 1, 2, 3)

    def encode(self, inputs: Inputs, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        """Float32 cubes (N, C, t, h, w) from frames, or from cubes that a cache already holds."""
        if FRAMES in inputs:
            inputs = self(self.preprocess(inputs[FRAMES].to(self.device)), layers)
        return {name: inputs[name].to(self.device).float() for name in layers or self.description.layers}


def weights_hash(module: nn.Module, prefix: str = "") -> str:
    digest = hashlib.sha256(prefix.encode())
    for value in module.state_dict().values():
        digest.update(value.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()
