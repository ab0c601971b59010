"""The Tube Proposal Network: scored boxes for a clip, refined to one box a frame."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from tubecnn.models.dense import DenseStack
from tubecnn.models.norms import ScaledNorm
from tubecnn.ops.anchors import anchor_grid
from tubecnn.ops.boxes import clip_boxes, decode_boxes, grow_boxes
from tubecnn.ops.toi_pool import to_cells, toi_pool
from tubecnn.ops.trellis import Proposals
from tubecnn.settings import ClipSettings, TpnSettings
from tubecnn.structures import EncoderDescription

BEFORE_NMS = 25  # candidates considered for each proposal kept


class AnchorHead(nn.Module):
    """Actionness and a box correction for every anchor on the top cube."""

    sizes: Tensor

    def __init__(self, encoder: EncoderDescription, clip: ClipSettings, settings: TpnSettings) -> None:
        super().__init__()
        self.geometry = encoder.cubes[encoder.top]
        self.has_motion = clip.length > self.geometry.stride[0]
        inputs = [self.geometry.channels * (1 + self.has_motion)] + [settings.channels] * len(settings.dilations)
        self.tower = nn.ModuleList(
            nn.Conv2d(channels, settings.channels, 3, padding=dilation, dilation=dilation)
            for channels, dilation in zip(inputs, settings.dilations, strict=False)
        )
        self.output = nn.Conv2d(settings.channels, settings.anchors * 5, 1)
        nn.init.normal_(self.output.weight, std=1e-3)
        nn.init.zeros_(self.output.get_parameter("bias"))
        self.register_buffer("sizes", torch.ones(settings.anchors, 2))

    def forward(self, top: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From the top cube (N, C, t, h, w): anchors (A, 4), their logits (N, A) and deltas (N, A, 4)."""
        x = top.mean(dim=2)
        if self.has_motion:
            # The mean alone could not tell an action from a pose held still.
            x = torch.cat([x, top.diff(dim=2).abs().mean(dim=2)], dim=1)
        for depth, conv in enumerate(self.tower):
            x = F.relu(conv(x)) + (x if depth else 0)
        output = self.output(x).permute(0, 2, 3, 1).reshape(len(top), -1, 5).float()
        return anchor_grid(self.sizes, self.geometry, *top.shape[3:]), output[..., 0], output[..., 1:]


class SkipPoolingHead(nn.Module):
    """Temporal skip pooling: the top cube says what is in a box, and each skip slice says where it is then.

    A slice answers for all the frames that it spans; with no skip cube, the top cube answers for the clip.
    """

    def __init__(self, encoder: EncoderDescription, clip: ClipSettings, settings: TpnSettings) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        channels, self.slices = encoder.cubes[encoder.top].channels, 1
        self.top_norm = ScaledNorm()
        if encoder.skip is not None:
            skip = encoder.cubes[encoder.skip]
            channels += skip.channels * settings.skip_zoom**2
            self.slices = clip.length // skip.stride[0]
            self.skip_norm = ScaledNorm()
        self.fuse = nn.Conv2d(channels, settings.fused_channels, 1)
        descriptor = settings.fused_channels * settings.top_size**2
        self.dense = DenseStack(descriptor, settings.hidden, clip.length // self.slices * 5)

    def forward(self, cubes: dict[str, Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        """For clip-level boxes (N, K, 4): each frame's deltas (N, K, T, 4) and presence logit (N, K, T)."""
        boxes = grow_boxes(boxes, self.settings.margin)
        size, zoom = self.settings.top_size, self.settings.skip_zoom
        x = self.top_norm(self._pool(cubes, self.encoder.top, boxes, 1, size))
        if self.encoder.skip is not None:
            skip = self.skip_norm(self._pool(cubes, self.encoder.skip, boxes, self.slices, size * zoom))
            skip = F.pixel_unshuffle(skip, zoom) if zoom > 1 else skip
            x = torch.cat([x.expand(-1, -1, self.slices, -1, -1, -1), skip], dim=3)
        output = self.dense(self.fuse(x.flatten(0, 2)).flatten(1)).view(*boxes.shape[:2], -1, 5).float()
        return output[..., :4], output[..., 4]

    def _pool(self, cubes: dict[str, Tensor], layer: str, boxes: Tensor, depth: int, size: int) -> Tensor:
        """The same box on every slice: (N, K, depth, C, size, size)."""
        cube = cubes[layer]
        tubes = to_cells(boxes, self.encoder.cubes[layer])[:, :, None].expand(-1, -1, cube.shape[2], -1)
        return toi_pool(cube, tubes, (depth, size, size), self.settings.sampling).transpose(2, 3)


class TubeProposalNetwork(nn.Module):
    """Tube proposals from an encoder's cubes, in the pixels of the resized clip."""

    def __init__(self, encoder: EncoderDescription, clip: ClipSettings, settings: TpnSettings) -> None:
        super().__init__()
        self.top = encoder.top
        self.size = clip.size
        self.settings = settings
        self.anchors = AnchorHead(encoder, clip, settings)
        self.refine = SkipPoolingHead(encoder, clip, settings)

    def forward(self, cubes: dict[str, Tensor], lengths: Sequence[int]) -> list[Proposals]:
        """Each clip's best proposals, cut to its ``lengths`` real frames."""
        anchors, logits, deltas = self.anchors(cubes[self.top])
        logits, best = logits.topk(min(logits.shape[1], BEFORE_NMS * self.settings.proposals))
        candidates = clip_boxes(decode_boxes(deltas.take_along_dim(best[..., None], 1), anchors[best]), self.size)
        kept = [
            nms(boxes, scores, self.settings.nms_iou)[: self.settings.proposals]
            for boxes, scores in zip(candidates, logits, strict=True)
        ]
        chosen = nn.utils.rnn.pad_sequence(kept, batch_first=True)
        boxes = candidates.take_along_dim(chosen[..., None], 1)
        deltas, presence = self.refine(cubes, boxes)
        tubes = clip_boxes(decode_boxes(deltas, boxes[:, :, None]), self.size)
        results = (x.cpu().numpy() for x in (tubes, logits.gather(1, chosen).sigmoid(), presence.sigmoid()))
        return [
            Proposals(tube[: len(keep), :length], actionness[: len(keep)], present[: len(keep), :length])
            for keep, length, tube, actionness, present in zip(kept, lengths, *results, strict=True)
        ]
