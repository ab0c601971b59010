"""C3D's own ending: pool5, fc6, fc7 and a classifier of clips."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from tubecnn.models.dense import DenseStack

DENSE_LAYERS = ("fc6", "fc7")
POOLED = (1, 4, 4)


class ClipHead(nn.Module):
    """Serves to fine-tune an encoder on clips, and gives the fc6 and fc7 baselines."""

    def __init__(self, channels: int, hidden: Sequence[int], classes: int) -> None:
        super().__init__()
        self.shape = {"channels": channels, "hidden": list(hidden), "classes": classes}
        self.dense = DenseStack(channels * 16, hidden, classes, dropout=0.5)

    def forward(self, top: Tensor, layer: str | None = None) -> Tensor:
        """Logits (N, classes) of the top cube (N, C, t, h, w), or the activations of ``layer``."""
        # The public ports pad pool5 in front; the second pool matters only at other sizes than C3D's.
        x = F.max_pool3d(top, 2, padding=(0, top.shape[3] % 2, top.shape[4] % 2), ceil_mode=True)
        x = F.adaptive_max_pool3d(x, POOLED).flatten(1)
        for module in list(self.dense)[: None if layer is None else 2 * DENSE_LAYERS.index(layer) + 2]:
            x = module(x)
        return x
