"""From a video file to its tubes, on the CPU."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from hydra import compose, initialize_config_module

from experiments.speed.footage import write_dataset
from experiments.speed.plain_c3d import plain_copy
from experiments.speed.timing import Row, Setting, Work, duration, side_by_side
from tubecnn import C3D, Detector, read_video
from tubecnn.cli.config import parse
from tubecnn.data.video import footage_at
from tubecnn.models import dense
from tubecnn.ops import toi_pool
from tubecnn.settings import DetectorSettings
from tubecnn.structures import Tube
from tubecnn.tasks.assembly import new_network


def paper_settings(*overrides: str) -> DetectorSettings:
    with initialize_config_module("tubecnn.conf", version_base="1.3"):
        return parse(DetectorSettings, dict(compose("train", ["dataset=jhmdb", "output=unused", *overrides])))


def paper(setting: Setting, length: int = 40, overrides: Sequence[str] = ()) -> Iterator[Row]:
    """Random weights leave every proposal in play, which is the most work that the heads can have."""
    dataset = write_dataset(setting.folder, 6, length)
    path = setting.folder / f"{dataset.split('test')[0].id}.mp4"
    torch.manual_seed(0)
    encoder = C3D()
    network = new_network(encoder, paper_settings(*overrides), dataset, ["tpn_init", "recognition_init"]).eval()
    plain = copy(network)
    plain._modules = {**network._modules, "encoder": plain_copy(encoder)}
    twice = partial(_in_two_passes, Detector(plain), path)
    works = [partial(Detector(network), path, 0), _with_plain_heads(twice), twice]
    (ours, baseline, mixed), (found, expected, _) = side_by_side(works, setting.rounds)
    note = f"{len(found)} tubes, {_apart(found, expected):.0e} apart; the baseline with our heads {duration(mixed)}"
    yield Row(f"The paper's T-CNN on {length} frames", ours, baseline, note)


def frames(setting: Setting) -> Iterator[Row]:
    assert setting.checkpoint is not None
    detector = Detector.load(setting.checkpoint, "cpu")
    if not setting.videos:
        write_dataset(setting.folder, 3, 200)
    paths = setting.videos or sorted(setting.folder.glob("*.mp4"))
    count = sum(1 for path in paths for _ in read_video(path))
    (seconds,), _ = side_by_side([lambda: [detector(path) for path in paths]], setting.rounds)
    yield Row("A checkpoint's detection, for each frame", seconds / count, note=f"{len(paths)} videos, {count} frames")


def _in_two_passes(detector: Detector, path: Path) -> list[Tube]:
    """The encoder runs once for the proposals, and again to classify them."""
    playback = detector.playback(footage_at(path))
    clips, size = list(playback.clips()), detector.settings.clip.size
    return playback.restore(detector.classify(clips, size, detector.propose(clips, size)))


def _with_plain_heads(work: Work) -> Work:
    """On torchvision's RoI pooling and ``nn.Linear``, as they come."""
    return patch.object(toi_pool, "LARGE_SLICE", math.inf)(patch.object(dense, "MANY_WEIGHTS", math.inf)(work))


def _apart(found: Sequence[Tube], expected: Sequence[Tube]) -> float:
    """The largest difference between a tube and the nearest of its class, in score or in pixels."""

    def distance(a: Tube, b: Tube) -> float:
        return max(abs(a.score - b.score), abs(a.boxes - b.boxes).max()) if a.label == b.label else math.inf

    return max(min(distance(a, b) for b in expected) for a, _ in zip(found, expected, strict=True))
