"""Cached JDD descriptors."""

import hashlib
from collections.abc import Generator
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.cache import Recipe
from tubecnn.data.frames import FRAMES, clip_starts
from tubecnn.data.sources import ClipSource
from tubecnn.inference.pooling import FeaturePooler
from tubecnn.models.clip_head import DENSE_LAYERS
from tubecnn.models.encoder import weights_hash
from tubecnn.models.jdd import JDD
from tubecnn.ops.joints import mirror_joints
from tubecnn.structures import Array, Joints, VideoRecord


class Describer:
    """Pools all of a network's features in one encoder pass, and caches each descriptor.

    Make it after the network's weights and device are final: the cache keys record them.
    """

    def __init__(self, network: JDD, source: ClipSource) -> None:
        self.network = network
        self.source = source
        settings, encoder = network.settings, network.encoder
        shaping = settings.model_dump(exclude={"features", "joint_head"})
        self._key = f"descriptor/1 {shaping} {encoder.identity()} {encoder.description} {network.joint_names}"
        self._dense_key = weights_hash(network.heads["clip"]) if "clip" in network.heads else ""
        self._latest: tuple[VideoRecord, bool, list[Tensor]] | None = None
        # The cache needs each descriptor's size before it is made.
        blank = Joints.all_visible(np.zeros((1, len(network.joint_names), 2)))
        clip = torch.zeros(1, settings.clip.length, *settings.clip.size, 3, dtype=torch.uint8)
        self._widths = [x.shape[1] for x in FeaturePooler(network, blank, network.size)([({FRAMES: clip}, [0])])]

    def __call__(self, video: VideoRecord, index: int, flip: bool = False) -> Tensor:
        """Feature ``index`` of a video with joints: (1, D), or (clips, D) for an HMM."""
        recipe = self._recipe(video, index, flip)
        stored = self.source.cache.take(recipe, np.arange(recipe.shape[0]))
        return torch.from_numpy(stored).float().div_(self._gain(index))

    def nbytes(self, video: VideoRecord) -> int:
        """What all of a video's descriptors take in the cache."""
        return 2 * self._count(video) * sum(self._widths)

    def _gain(self, index: int) -> float:
        """Unit vectors of millions of values would lose their digits in float16."""
        return self._widths[index] ** 0.5

    def _count(self, video: VideoRecord) -> int:
        return len(self._starts(video)) if self.network.settings.classifier == "hmm" else 1

    def _recipe(self, video: VideoRecord, index: int, flip: bool) -> Recipe:
        assert video.joints is not None
        feature, width = self.network.features[index], self._widths[index]
        joints = hashlib.sha256(video.joints.points.tobytes() + video.joints.visible.tobytes()).hexdigest()
        dense = self._dense_key if feature.kind in DENSE_LAYERS else ""
        key = f"{self._key} {feature} {dense} {self.source.footage_key(video)} {joints} flip={flip}"
        return Recipe(
            key, (self._count(video), width), "float16", partial(self._rows, video, index, flip), derived=True
        )

    def _rows(self, video: VideoRecord, index: int, flip: bool) -> Generator[Array, None, None]:
        if self._latest is None or self._latest[:2] != (video, flip):
            self._latest = video, flip, self._pool(video, flip)
        yield from (self._latest[2][index] * self._gain(index)).half().cpu().numpy()

    def _pool(self, video: VideoRecord, flip: bool) -> list[Tensor]:
        assert video.joints is not None
        joints = mirror_joints(video.joints, video.width, self.network.joint_names) if flip else video.joints
        pool, starts = FeaturePooler(self.network, joints, video.size), self._starts(video)
        if not self.network.layers:
            return pool([({}, starts)])
        left = iter(starts)
        return pool((b.inputs, list(islice(left, len(b.lengths)))) for b in self.source.stream(video, starts, flip))

    def _starts(self, video: VideoRecord) -> list[int]:
        settings = self.network.settings
        return clip_starts(video.frames, settings.clip.length, settings.clips, self.source.encoder.frame_step)
