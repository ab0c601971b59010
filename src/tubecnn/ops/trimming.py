"""Finding where along a path the action really is."""

import numpy as np

from tubecnn.structures import Array


def active_spans(active: Array, max_gap: int) -> list[tuple[int, int]]:
    """The ``(start, stop)`` runs of a mask (T,), bridging gaps of up to ``max_gap`` frames."""
    frames = np.flatnonzero(active)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > max_gap + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
