"""Consecutive clips' proposals, arranged for linking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tubecnn.ops.boxes import box_iou
from tubecnn.ops.paths import link_whole
from tubecnn.structures import PROPOSAL, Array, Tube


@dataclass(frozen=True)
class Proposals:
    """One clip's tube proposals, over its real frames.

    Attributes:
        boxes: (K, T, 4).
        actionness: (K,).
        presence: (K, T), the probability that the action is under way in each frame.
    """

    boxes: Array
    actionness: Array
    presence: Array

    @property
    def frames(self) -> int:
        return self.boxes.shape[1]


def trellis(clips: Sequence[Proposals]) -> tuple[Array, Array]:
    """Actionness (m, n), padded with ``-inf``, and the IoU (m - 1, n, n) of each proposal's last box with
    the first boxes of the next clip."""
    width = max(len(clip.actionness) for clip in clips)
    actionness = np.full((len(clips), width), -np.inf)
    ends = np.zeros((len(clips), width, 2, 4), dtype=np.float32)
    for index, clip in enumerate(clips):
        actionness[index, : len(clip.actionness)] = clip.actionness
        ends[index, : len(clip.actionness)] = clip.boxes[:, [0, -1]]
    return actionness, box_iou(ends[:-1, :, None, 1], ends[1:, None, :, 0])


def top_tubes(clips: Sequence[Proposals], count: int) -> list[Tube]:
    """The paper's ``count`` best linked proposals of a whole video, scored by Eq. 2."""
    paths, scores = link_whole(*trellis(clips), count)
    boxes = np.concatenate([clip.boxes[nodes] for clip, nodes in zip(clips, paths.T, strict=True)], axis=1)
    return [Tube(PROPOSAL, 0, path, float(score)) for path, score in zip(boxes, scores, strict=True)]
