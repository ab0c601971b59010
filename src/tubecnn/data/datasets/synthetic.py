"""A dataset generated from a seed: figures whose classes differ by motion alone."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, validate_call

from tubecnn.data.datasets.drawing import DrawnScene
from tubecnn.data.datasets.figures import ACTIONS, UNRELATED, extent, poses, skeleton
from tubecnn.data.datasets.jhmdb import JOINTS
from tubecnn.structures import Annotations, Array, Joints, Split, Tube, VideoRecord

SIZE = (120, 168)
BODY_HEIGHT = (50, 76)
MIN_SPAN = 14  # frames of an action, and of the pause between two

Count = Annotated[int, Field(ge=1, le=100_000)]


@validate_call
def generate_synthetic(
    train_videos: Count,
    test_videos: Count,
    frames: Annotated[int, Field(ge=3 * MIN_SPAN, le=100_000)] = 48,
    unrelated: bool = False,
    seed: NonNegativeInt = 0,
    speed: Annotated[float, Field(ge=0, le=100)] = 0,
) -> Annotations:
    """Of every three videos, one has two actors. Of every two, one has idle stretches, and a third of those
    repeat their action after a pause.

    Args:
        unrelated: Fill the idle stretches with motions that belong to no class.
        speed: The pixels that a figure travels in a frame, turning back at the edges of its lane.
    """
    counts: dict[Split, int] = {"train": train_videos, "test": test_videos}
    videos = [
        _video(split, index, frames, unrelated, speed, np.random.default_rng([seed, part, index]))
        for part, (split, count) in enumerate(counts.items())
        for index in range(count)
    ]
    return Annotations(tuple(ACTIONS), tuple(videos), JOINTS)


def _video(
    split: Split, index: int, frames: int, unrelated: bool, speed: float, random: np.random.Generator
) -> VideoRecord:
    names = list(ACTIONS)
    # Labels turn over once in six videos, so every class meets every kind of video equally often.
    labels = [names[(index + index // 6 * 3) % len(names)]]
    if index % 3 == 0:
        labels.append(str(random.choice(names)))
    lanes = random.permutation(len(labels))
    tubes, figures, heights = [], [], []
    for label, lane in zip(labels, lanes, strict=True):
        spans = _spans(frames, random) if index % 2 == 0 else [(0, frames)]
        motions = [(start, stop, ACTIONS[label]) for start, stop in spans]
        if unrelated:
            edges = [0, *(edge for span in spans for edge in span), frames]
            others = list(UNRELATED.values())
            idle = zip(edges[::2], edges[1::2], strict=True)
            motions += [(start, stop, others[random.integers(len(others))]) for start, stop in idle]
        height = random.uniform(*BODY_HEIGHT)
        joints = place(skeleton(poses(frames, motions, random)) * height, height, lane, len(labels), random, speed)
        boxes = extent(joints, height).clip(0, SIZE[::-1] * 2).astype(np.float32)
        tubes += [Tube(label, a, boxes[a:b]) for a, b in spans]
        figures.append(joints)
        heights.append(height)
    scene = DrawnScene(SIZE, np.stack(figures), np.array(heights), int(random.integers(2**32)))
    label_of_video = labels[0] if len(set(labels)) == 1 else None
    name = f"{split}_{index:04d}"
    lead = Joints.all_visible(figures[0])
    return VideoRecord(name, SIZE[1], SIZE[0], frames, split, tuple(tubes), label_of_video, footage=scene, joints=lead)


def _spans(frames: int, random: np.random.Generator) -> list[tuple[int, int]]:
    """When an actor that is sometimes idle acts."""
    if random.random() < 1 / 3:
        stop, start = np.sort(random.integers(0, frames - 3 * MIN_SPAN + 1, 2)) + MIN_SPAN * np.array([1, 2])
        return [(0, int(stop)), (int(start), frames)]
    length = int(random.integers(MIN_SPAN + 4, frames - MIN_SPAN + 1))
    start = int(random.integers(0, frames - length + 1))
    return [(start, start + length)]


def place(joints: Array, height: float, lane: int, lanes: int, random: np.random.Generator, speed: float = 0) -> Array:
    """Move joints (T, 15, 2) to a random place in one of the picture's ``lanes`` columns."""
    boxes = extent(joints, height)
    low = np.array([SIZE[1] * lane / lanes, 0]) - boxes[:, :2].min(axis=0)
    high = np.array([SIZE[1] * (lane + 1) / lanes, SIZE[0]]) - boxes[:, 2:].max(axis=0)
    shares = random.random(2)
    if speed:
        angle = random.uniform(0, 2 * np.pi)
        travel = speed * np.arange(len(joints))[:, None, None] * [np.cos(angle), np.sin(angle)]
        shares = 1 - np.abs(1 - (shares + travel / np.maximum(high - low, 1)) % 2)
    return joints + low + (high - low) * shares
