"""Filling in the frames between known ones."""

import numpy as np

from tubecnn.structures import Array

NEAR_STEP = 2  # up to this stride, every frame is next to one that was seen


def interpolate(frames: Array, values: Array, wanted: Array) -> Array:
    """``values`` (n, k) at rising ``frames`` (n,), linearly at ``wanted`` (m,) and level past the ends: (m, k)."""
    return np.stack([np.interp(wanted, frames, column) for column in values.T], axis=1).astype(np.float32)


def through_seen_frames(boxes: Array, start: int, frame_step: int) -> Array:
    """Draw boxes (T, 4) straight between the frames that the encoder looked at; the TPN had to guess the others."""
    seen = np.arange(-start % frame_step, len(boxes), frame_step)
    if frame_step <= NEAR_STEP or len(seen) < 2:
        return boxes
    between = interpolate(seen, boxes[seen], np.arange(seen[0], seen[-1]))
    return np.concatenate([boxes[: seen[0]], between, boxes[seen[-1] :]])
