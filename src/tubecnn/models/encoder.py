"""The contract between an encoder and everything that reads its features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from tubecnn.data.frames import FRAMES, Inputs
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

    def identity(self) -> str | None:
        """Text that, with the description, determines the features; ``None`` if they are not to be cached."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def preprocess(self, frames: Tensor) -> Tensor:
        """RGB uint8 (N, T, H, W, 3) to floats (N, 3, T, H, W), channels last in memory."""
        recipe = self.description.preprocessing
        values = (frames.flip(-1) if recipe.order == "bgr" else frames).float()
        values.sub_(values.new_tensor(recipe.mean)).div_(values.new_tensor(recipe.std))
        return values.permute(0, 4, 1, 2, 3)

    def encode(self, inputs: Inputs, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        """Float32 cubes (N, C, t, h, w) from frames, or from cubes that a cache already holds."""
        if FRAMES in inputs:
            inputs = self(self.preprocess(inputs[FRAMES].to(self.device)), layers)
        return {name: inputs[name].to(self.device).float() for name in layers or self.description.layers}
