"""Dividing videos into splits, and thinning a dataset."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tubecnn.structures import SPLITS, Annotations, Split, VideoRecord

log = logging.getLogger(__name__)

SPELLINGS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: str) -> Split | None:
    return SPELLINGS.get(name.strip().casefold())


def assign_splits(annotations: Annotations, test_share: float, seed: int) -> Annotations:
    """Videos without a split train. If none is for testing, ``test_share`` of each class's training videos are."""
    free = [video for video in annotations.videos if video.split is None] or annotations.split("train")
    tested: set[VideoRecord] = set()
    if test_share and not annotations.split("test"):
        # In a tiny dataset, the share would round to no video at all.
        tested = set(free) if test_share == 1 else _take(free, test_share, seed) or _take(free, 0.34, seed)
        log.info("No video is marked for testing, so dataset.test_share chose %d of %d.", len(tested), len(free))
    videos = (replace(v, split="test" if v in tested else v.split or "train") for v in annotations.videos)
    return replace(annotations, videos=tuple(videos))


def hold_out(annotations: Annotations, fraction: float) -> Annotations:
    """Move about ``fraction`` of each class's training videos to "val", unless the dataset has its own.

    The choice ignores the run's seed, so that runs are compared on the same videos.
    """
    if annotations.split("val"):
        return annotations
    held = _take(annotations.split("train"), fraction, 0)
    return replace(annotations, videos=tuple(replace(v, split="val") if v in held else v for v in annotations.videos))


def _take(videos: list[VideoRecord], fraction: float, seed: int) -> set[VideoRecord]:
    """About ``fraction`` of each class's videos, whole groups at a time, and never a class's last."""
    groups: dict[str, list[VideoRecord]] = defaultdict(list)
    for video in videos:
        groups[video.group or video.id].append(video)
    total = _class_counts(videos)
    taken: Counter[str] = Counter()
    held: set[VideoRecord] = set()
    names = sorted(groups)
    for index in np.random.default_rng(seed).permutation(len(names)):
        counts = _class_counts(groups[names[index]])
        # Take the group if that brings each of its classes nearer to the share asked for.
        if all(
            taken[label] + count / 2 <= fraction * total[label] and taken[label] + count < total[label]
            for label, count in counts.items()
        ):
            taken.update(counts)
            held.update(groups[names[index]])
    return held


def thin(annotations: Annotations, count: int | None) -> Annotations:
    """Keep at most ``count`` videos of each split, evenly spaced."""
    if count is None:
        return annotations
    kept: list[VideoRecord] = []
    for split in SPLITS:
        videos = annotations.split(split)
        kept += [videos[i] for i in np.linspace(0, len(videos) - 1, min(count, len(videos)), dtype=int)]
    return annotations.with_videos(kept)


def leave_out_subjects(annotations: Annotations) -> Iterator[tuple[str, Annotations]]:
    """Each subject, and the dataset with that subject's videos as its test split and all others for training."""
    for subject in sorted({str(video.subject) for video in annotations.videos}):
        videos = (replace(v, split="test" if v.subject == subject else "train") for v in annotations.videos)
        yield subject, replace(annotations, videos=tuple(videos))


def _class_counts(videos: list[VideoRecord]) -> Counter[str]:
    """Videos by class; those without action count as one more class."""
    return Counter(label for video in videos for label in video.classes or {""})
