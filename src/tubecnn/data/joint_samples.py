"""Training samples for JDD's optional heads: a clip with its joints and its action."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.frames import Inputs
from tubecnn.data.samples import Draw, Samples, training_starts
from tubecnn.data.sources import ClipSource
from tubecnn.ops.joints import clip_transform, mirror_joints
from tubecnn.structures import Annotations, Size, VideoRecord

NO_ACTION = -100  # cross-entropy ignores this class


class JointSample(NamedTuple):
    """A clip, its ``points`` (T, J, 2) in the crop's pixels, which are ``known`` (T, J), and its ``action`` ()."""

    inputs: Inputs
    points: Tensor
    known: Tensor
    action: Tensor


def action_names(videos: Sequence[VideoRecord]) -> list[str]:
    """What clips can show: the tubes' classes, and the labels of videos that have no tubes."""
    return sorted({name for video in videos for name in [tube.label for tube in video.tubes] or [str(video.label)]})


class JointSamples(Samples):
    """Clips from anywhere in the training videos. A clip's action is that of its middle frame."""

    def __init__(self, annotations: Annotations, source: ClipSource, crop: Size, flip: bool) -> None:
        self.videos = annotations.split("train")
        self.joint_names = annotations.joint_names
        self.actions = action_names(self.videos)
        self.source = source
        self.crop = crop
        self.flip = flip
        self.weights = np.array([len(training_starts(video, source)) for video in self.videos])

    def __getitem__(self, draw: Draw) -> JointSample:
        video, random = self.videos[draw[0]], np.random.default_rng(draw[1])
        assert video.joints is not None
        start = int(random.choice(training_starts(video, self.source)))
        flip = self.flip and random.random() < 0.5
        inputs = self.source.read(video, [start], flip, self.source.encoder.layers)
        joints = mirror_joints(video.joints, video.width, self.joint_names) if flip else video.joints
        wanted = start + np.arange(self.source.clip.length)
        frames = wanted.clip(max=video.frames - 1)
        scale, shift = clip_transform(video.size, self.source.clip.size, self.crop)
        middle = (frames[0] + frames[-1]) // 2
        shown = [t.label for t in video.tubes if t.start <= middle < t.stop] if video.tubes else [str(video.label)]
        return JointSample(
            {name: value[0] for name, value in inputs.items()},
            torch.from_numpy(joints.points[frames] * scale + shift),
            torch.from_numpy(joints.visible[frames] & (wanted == frames)[:, None]),
            torch.tensor(self.actions.index(shown[0]) if shown else NO_ACTION),
        )
