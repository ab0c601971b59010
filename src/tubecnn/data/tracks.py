"""From boxes at some frames to tubes."""

from collections.abc import Sequence

import numpy as np

from tubecnn.data.limits import MAX_BOXES, refuse_over
from tubecnn.ops.interpolation import interpolate
from tubecnn.structures import Array, Tube


class TubeMaker:
    """Fills in between keyframes, and counts the boxes, since a short file can ask for very many."""

    def __init__(self, source: object) -> None:
        self.source = source
        self.boxes = 0

    def __call__(self, label: str, frames: Sequence[int] | Array, boxes: Sequence[Sequence[float]] | Array) -> Tube:
        """The tube through ``boxes`` (n, 4) at rising ``frames`` (n,)."""
        start, stop = int(frames[0]), int(frames[-1]) + 1
        self.boxes += stop - start
        refuse_over(MAX_BOXES, self.boxes, "boxes or more", self.source)
        return Tube(label, start, interpolate(np.asarray(frames), np.asarray(boxes), np.arange(start, stop)))
