"""The fully connected layers of both heads."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tubecnn.ops.tracing import is_tracing

MANY_WEIGHTS = 4_000_000


class WideLinear(nn.Linear):
    """A large layer infers through oneDNN, which on AMD's CPUs is twice as fast as torch's usual MKL."""

    def forward(self, input: Tensor) -> Tensor:
        suits = input.is_cpu and input.dtype == torch.float32 and self.weight.numel() >= MANY_WEIGHTS
        barred = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or is_tracing()
        if suits and not barred and torch.backends.mkldnn.is_available():
            return F.linear(input.to_mkldnn(), self.weight, self.bias).to_dense()
        return super().forward(input)


class DenseStack(nn.Sequential):
    """Hidden layers (the paper's fc6 and fc7), dropout, and a linear output that starts near zero."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0.0) -> None:
        widths = (inputs, *hidden)
        layers: list[nn.Module] = []
        for pair in pairwise(widths):
            layers += [WideLinear(*pair), nn.ReLU(inplace=True)]
        output = nn.Linear(widths[-1], outputs)
        nn.init.normal_(output.weight, std=1e-3)
        nn.init.zeros_(output.bias)
        super().__init__(*layers, nn.Dropout(dropout), output)

    def hidden_layers(self) -> list[tuple[Tensor, Tensor]]:
        """Each one's ``(weight, bias)``."""
        return [(layer.weight.data, layer.bias.data) for layer in self if isinstance(layer, nn.Linear)][:-1]

    def start_from(self, pretrained: Sequence[tuple[Tensor, Tensor]]) -> None:
        """Copy ``(weight, bias)`` pairs into the hidden layers, as far as the shapes agree."""
        for (weight, bias), (new_weight, new_bias) in zip(self.hidden_layers(), pretrained, strict=False):
            if weight.shape != new_weight.shape:
                return
            weight.copy_(new_weight)
            bias.copy_(new_bias)
