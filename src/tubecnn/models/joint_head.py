"""A small pose estimator on the shared encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tubecnn.ops.anchors import cell_centres
from tubecnn.ops.constants import constant
from tubecnn.settings import JointHeadSettings
from tubecnn.structures import EncoderDescription


class JointHead(nn.Module):
    """For each joint and each slice of the finest cube with a role: which cell holds it, and where in the cell."""

    def __init__(self, encoder: EncoderDescription, settings: JointHeadSettings, joints: int) -> None:
        super().__init__()
        self.layers = encoder.layers
        self.geometry = min((encoder.cubes[name] for name in self.layers), key=lambda cube: cube.stride)
        width = settings.channels
        self.inputs = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(channels), nn.Dropout(settings.dropout), nn.Linear(channels, width))
            for channels in (encoder.cubes[name].channels for name in self.layers)
        )
        self.tower = nn.ModuleList(nn.Conv2d(width, width, 3, padding=d, dilation=d) for d in settings.dilations)
        self.output = nn.Conv2d(width, 3 * joints, 1)

    def forward(self, cubes: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Cells' logits (N, t, J, h * w), their votes (N, t, J, h * w, 2) and centres (h * w, 2), in clip pixels."""
        maps = [
            project(cubes[name].permute(0, 2, 3, 4, 1)).permute(0, 4, 1, 2, 3)
            for name, project in zip(self.layers, self.inputs, strict=True)
        ]
        shape = max((x.shape[2:] for x in maps), key=lambda shape: shape.numel())
        x = sum(x if x.shape[2:] == shape else F.interpolate(x, shape, mode="trilinear") for x in maps)
        assert isinstance(x, Tensor)
        x = F.relu(x.transpose(1, 2).flatten(0, 1))
        for conv in self.tower:
            x = x + F.relu(conv(x))
        output = self.output(x).float().reshape(-1, shape[0], self.output.out_channels // 3, 3, shape[1] * shape[2])
        centres = cell_centres(self.geometry, shape[1], shape[2], output.device)
        stride = constant(self.geometry.stride[:0:-1], centres)
        return output[..., 0, :], centres + stride * output[..., 1:, :].transpose(-1, -2), centres

    def locate(self, cubes: dict[str, Tensor]) -> Tensor:
        """Joints (N, t, J, 2): the weighted vote of the likeliest cell and its neighbours."""
        logits, votes, centres = self(cubes)
        near = (centres - centres[logits.argmax(dim=3)][..., None, :]).abs().amax(dim=4) <= self.geometry.stride[2]
        return (logits.masked_fill(~near, -torch.inf).softmax(dim=3)[..., None] * votes).sum(dim=3)

    def slice_frames(self, slices: int, device: torch.device | None = None) -> Tensor:
        """The frame (slices,) of a clip that each slice is centred on; it may fall between two."""
        return self.geometry.offset[0] + self.geometry.stride[0] * torch.arange(slices, device=device)
