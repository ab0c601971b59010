"""The fully connected layers of both heads."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


class DenseStack(nn.Sequential):
    """Hidden layers (the paper's fc6 and fc7), dropout, and a linear output that starts near zero."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0.0) -> None:
        widths = (inputs, *hidden)
        layers: list[nn.Module] = []
        for pair in pairwise(widths):
            layers += [nn.Linear(*pair), nn.ReLU(inplace=True)]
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
