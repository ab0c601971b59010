"""Carving validation videos out of the training split, and thinning a dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tubecnn.structures import Annotations, VideoRecord


def hold_out(annotations: Annotations, fraction: float) -> Annotations:
    """Move about ``fraction`` of each class's training videos to "val", whole groups at a time.

    The choice ignores the run's seed, so that runs are compared on the same videos. No class loses its
    last training video. A dataset with validation videos of its own is left as it is.
    """
    if annotations.split("val"):
        return annotations
    groups: dict[str, list[VideoRecord]] = defaultdict(list)
    for video in annotations.split("train"):
        groups[video.group or video.id].append(video)
    total = _class_counts(annotations.split("train"))
    taken: Counter[str] = Counter()
    held: set[str] = set()
    names = sorted(groups)
    for index in np.random.default_rng(0).permutation(len(names)):
        counts = _class_counts(groups[names[index]])
        # Take the group if that brings each of its classes nearer to the share asked for.
        if all(
            taken[label] + count / 2 <= fraction * total[label] and taken[label] + count < total[label]
            for label, count in counts.items()
        ):
            taken += counts
            held.update(video.id for video in groups[names[index]])
    videos = (replace(video, split="val") if video.id in held else video for video in annotations.videos)
    return replace(annotations, videos=tuple(videos))


def thin(annotations: Annotations, count: int | None) -> Annotations:
    """Keep at most ``count`` videos of each split, evenly spaced."""
    if count is None:
        return annotations
    kept: list[VideoRecord] = []
    for split in ("train", "val", "test"):
        videos = annotations.split(split)
        kept += [videos[i] for i in np.linspace(0, len(videos) - 1, min(count, len(videos)), dtype=int)]
    return replace(annotations, videos=tuple(kept))


def leave_out_subjects(annotations: Annotations) -> Iterator[tuple[str, Annotations]]:
    """Each subject, and the dataset with that subject's videos as its test split and all others for training."""
    for subject in sorted({str(video.subject) for video in annotations.videos}):
        videos = (replace(v, split="test" if v.subject == subject else "train") for v in annotations.videos)
        yield subject, replace(annotations, videos=tuple(videos))


def _class_counts(videos: list[VideoRecord]) -> Counter[str]:
    """Videos by class; those without action count as one more class."""
    return Counter(label for video in videos for label in {tube.label for tube in video.tubes} or {video.label or ""})
