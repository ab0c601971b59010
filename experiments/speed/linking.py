"""Linking long videos, beside the time that C3D takes to encode them."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch

from experiments.speed.detection import paper_settings
from experiments.speed.timing import Row, Setting, side_by_side
from tubecnn import C3D
from tubecnn.ops.linking import Linker
from tubecnn.ops.trellis import Proposals
from tubecnn.settings import DetectorSettings


def long_videos(setting: Setting, lengths: Iterable[int] = (3_000, 30_000)) -> Iterator[Row]:
    settings = paper_settings("linking.trim=true")
    encode = torch.no_grad()(partial(C3D(), torch.randn(1, 3, settings.clip.length, *settings.clip.size)))
    for frames in lengths:
        clips = _proposals(frames // settings.clip.length, settings)
        (ours, each), _ = side_by_side([partial(_link, clips, settings), encode], setting.rounds)
        note = f"{ours / (each * len(clips)):.2%} of our C3D's time"
        yield Row(f"Linking {settings.tpn.proposals} proposals a clip over {frames:,} frames", ours, note=note)


def _link(clips: list[Proposals], settings: DetectorSettings) -> None:
    linker = Linker(settings.linking)
    for clip in clips:
        linker.push(clip)
    linker.finish()


def _proposals(clips: int, settings: DetectorSettings) -> list[Proposals]:
    """Wandering boxes with scores of all sizes, so that the linker never runs out of paths early."""
    random, count, length = np.random.default_rng(0), settings.tpn.proposals, settings.clip.length
    walk = random.uniform(0, 7, (count, 1, 2)) + random.normal(0, 0.02, (count, clips * length, 2)).cumsum(axis=1)
    corners = 120 + 120 * np.sin(walk)
    boxes = np.concatenate([corners, corners + random.uniform(30, 120, (count, 1, 2))], axis=2).astype(np.float32)
    return [
        Proposals(part, random.random(count, np.float32), random.random((count, length), np.float32))
        for part in np.split(boxes, clips, axis=1)
    ]
