"""Slips in a user's annotations that are valid, and so would pass every check."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from tubecnn.data.media import VIDEOS, entries, is_overlay
from tubecnn.data.video import VideoFile
from tubecnn.structures import Annotations, Problem

RARE = 2  # videos
MAX_COMPARED = 100  # rare classes; each is compared with all the others


def oversights(annotations: Annotations) -> tuple[Problem, ...]:
    """Of a whole dataset: in a subset of the classes, the other videos would seem forgotten."""
    return (*_misspelt_classes(annotations), *_unlisted_videos(annotations))


def _misspelt_classes(annotations: Annotations) -> Iterator[Problem]:
    shown: dict[str, list[str]] = defaultdict(list)
    for video in annotations.videos:
        for name in sorted(video.classes):
            shown[name].append(video.id)
    common = {name.casefold(): name for name, videos in shown.items() if len(videos) > 2 * RARE}
    for name in islice((name for name, videos in shown.items() if len(videos) <= RARE), MAX_COMPARED):
        for other in map(common.__getitem__, difflib.get_close_matches(name.casefold(), common, n=1, cutoff=0.8)):
            detail = f"{name!r} is kept as a class of its own, beside {other!r} in {len(shown[other])} videos"
            yield Problem(shown[name][0], "label that may be misspelt", detail, error=False)


def _unlisted_videos(annotations: Annotations) -> Iterator[Problem]:
    """Those that lie beside listed ones."""
    listed = {video.footage.path for video in annotations.videos if isinstance(video.footage, VideoFile)}
    known = {str(path).casefold() for path in listed}  # many file systems ignore case
    for folder in sorted({path.parent for path in listed}):
        for path in entries(folder):
            if path.suffix.lower() in VIDEOS and str(path).casefold() not in known and not is_overlay(path):
                detail = "it is not used; a video with no action needs an entry too"
                yield Problem(str(path), "video without annotations", detail, error=False)
