"""Choosing classes by name, and joining two datasets on them."""

import difflib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tubecnn.errors import UserError
from tubecnn.structures import Annotations, VideoRecord

log = logging.getLogger(__name__)


def rename_classes(annotations: Annotations, names: Sequence[str]) -> Annotations:
    """Spell classes as ``names`` do, where they differ only in case and separators, as golf_swing and GolfSwing."""
    new = {old: _match(old, names) or old for old in annotations.classes}
    videos = tuple(_relabelled(video, new) for video in annotations.videos)
    return replace(annotations, classes=tuple(dict.fromkeys(new.values())), videos=videos)


def select_classes(annotations: Annotations, names: Sequence[str] | None) -> Annotations:
    """Keep the actions of these classes, in the videos that have one of them or no action at all."""
    if names is None:
        return annotations
    for name in names:
        if _match(name, annotations.classes) is None:
            near = difflib.get_close_matches(name, annotations.classes, n=3)
            hint = f"Did you mean {' or '.join(near)}?" if near else f"It has {', '.join(annotations.classes)}."
            raise UserError(f"The dataset has no class {name!r}. {hint}")
    classes = tuple(dict.fromkeys(str(_match(name, annotations.classes)) for name in names))
    # An action of no known class stays, for the checks to report.
    dropped = dict.fromkeys(set(annotations.classes) - set(classes))
    videos = (_relabelled(v, dropped) for v in annotations.videos if not v.classes or v.classes - set(dropped))
    return replace(annotations, classes=classes).with_videos(videos)


def train_on_another(training: Annotations, testing: Annotations) -> Annotations:
    """``testing``'s test videos and classes, with the videos of those classes that ``training`` trains on."""
    training = rename_classes(training, testing.classes)
    shared = [name for name in testing.classes if name in training.classes]
    if not shared:
        raise UserError(
            f"train_dataset has none of the dataset's classes ({', '.join(testing.classes)}). Classes are "
            "matched by name."
        )
    training = select_classes(training, shared)
    training = training.with_videos(video for video in training.videos if video.split != "test")
    testing = testing.with_videos(testing.split("test"))
    if training.joint_names != testing.joint_names:  # joints of two skeletons cannot be compared
        training, testing = (
            replace(side, joint_names=(), videos=tuple(replace(video, joints=None) for video in side.videos))
            for side in (training, testing)
        )
    if taken := {video.id for video in training.videos} & {video.id for video in testing.videos}:
        raise UserError(f"{min(taken)} is both a training video of train_dataset and a test video of dataset.")
    layout = "\n".join(filter(None, [training.layout, testing.layout])) or None
    videos, problems = training.videos + testing.videos, training.problems + testing.problems
    own = frozenset(v.id for side in (training, testing) for v in side.videos if not side.is_official(v))
    return replace(testing, videos=videos, problems=problems, layout=layout, unofficial=own)


def _match(name: str, names: Sequence[str]) -> str | None:
    def plain(text: str) -> str:
        return re.sub(r"[\s_-]", "", text).casefold()

    alike = [other for other in names if plain(other) == plain(name)]
    return name if name in names else alike[0] if len(alike) == 1 else None


def _relabelled(video: VideoRecord, new: Mapping[str, str | None]) -> VideoRecord:
    """An action whose new name is ``None`` is dropped."""
    tubes = tuple(replace(t, label=name) for t in video.tubes if (name := new.get(t.label, t.label)) is not None)
    spans = [(span, span.label and new.get(span.label, span.label)) for span in video.spans]
    kept = tuple(replace(span, label=name) for span, name in spans if name is not None or span.label is None)
    return replace(video, tubes=tubes, spans=kept, label=video.label and new.get(video.label, video.label))
