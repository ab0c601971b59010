"""Pooling JDD's features from a video's clips."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.frames import Inputs
from tubecnn.models.clip_head import DENSE_LAYERS
from tubecnn.models.jdd import JDD, Feature
from tubecnn.ops.aggregation import Aggregator
from tubecnn.ops.boxes import grow_boxes, mean_boxes
from tubecnn.ops.joints import clip_transform, enclose_joints, map_joints, pool_at_joints
from tubecnn.ops.pose import pose_features
from tubecnn.ops.toi_pool import pool_in_space, to_cells
from tubecnn.structures import Joints, Size

BOX_BINS, BOX_MARGIN = (4, 4), 0.1


class FeaturePooler:
    """Every feature of a network for one video, whose ``joints`` are in a picture of ``size``."""

    def __init__(self, network: JDD, joints: Joints, size: Size) -> None:
        self.network = network
        settings, device = network.settings, network.encoder.device
        scale, shift = clip_transform(size, settings.clip.size, network.size)
        self.original = torch.from_numpy(joints.points).to(device)
        self.points = torch.from_numpy(joints.points * scale + shift).to(device)
        self.limit = self.points.new_tensor(network.size[::-1])
        self.used = torch.from_numpy(joints.visible | (settings.invisible == "keep")).to(device)
        if settings.offscreen == "zero":
            self.used &= ((self.points >= 0) & (self.points < self.limit)).all(dim=2)
        self.pose = pose_features(self.original, torch.from_numpy(joints.visible).to(device))

    @torch.no_grad()
    def __call__(self, batches: Iterable[tuple[Inputs, Sequence[int]]]) -> list[Tensor]:
        """Descriptors (1, D), or (clips, D) for an HMM, from batches of clips and their starts."""
        network, settings = self.network, self.network.settings
        aggregators = [
            Aggregator(None if settings.classifier == "hmm" else settings.aggregation) for _ in network.features
        ]
        offsets = np.arange(0, settings.clip.length, network.encoder.description.frame_step)
        for inputs, starts in batches:
            cubes = network.encode(inputs, network.layers) if network.layers else {}
            wanted = torch.from_numpy(np.add.outer(starts, offsets)).to(self.points.device)
            frames = wanted.clamp(max=len(self.points) - 1)
            for feature, aggregator in zip(network.features, aggregators, strict=True):
                values = self._values(feature, cubes, frames).flatten(2).float()
                # A feature has one row for each frame, or each slice, or one for the whole clip.
                aggregator.add(values, (wanted == frames)[:, :: len(offsets) // values.shape[1]])
        return [aggregator.result() for aggregator in aggregators]

    def _values(self, feature: Feature, cubes: dict[str, Tensor], frames: Tensor) -> Tensor:
        """(N, rows, ...) for clips whose encoded frames are ``frames`` (N, L)."""
        if feature.kind == "pose":
            return self.pose[frames]
        used = self.used[frames]
        if feature.layer is None:
            return (self.points[frames] / self.limit - 0.5) * used[..., None]
        cube = cubes[feature.layer]
        if feature.kind in DENSE_LAYERS:
            return self.network.heads["clip"](cube, feature.kind)[:, None]
        if feature.kind in ("flat", "max"):
            return (cube if feature.kind == "flat" else cube.amax(dim=(3, 4))).transpose(1, 2)
        encoder, settings = self.network.encoder.description, self.network.settings
        if feature.kind == "box":
            boxes = grow_boxes(enclose_joints(self.points[frames], used), BOX_MARGIN)
            boxes = mean_boxes(*(x.unflatten(1, (cube.shape[2], -1)) for x in (boxes, used.any(dim=2))))
            return pool_in_space(cube, to_cells(boxes, encoder.cubes[feature.layer])[:, None], BOX_BINS, "align")[:, 0]
        pixels = self.points[frames].flip(3) - 0.5
        times = encoder.frame_step * torch.arange(frames.shape[1]).to(pixels)
        indices = torch.cat([times.view(1, -1, 1, 1).expand_as(pixels[..., :1]), pixels], dim=3)
        clip = (settings.clip.length, *self.network.size)
        cells = map_joints(indices, encoder.cubes[feature.layer], clip, cube.shape[2:], settings.mapping)
        return pool_at_joints(cube, cells, neighbours=feature.kind == "cube") * used[..., None, None]
