"""Linking clips' proposals into distinct tubes, as the clips arrive."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from tubecnn.ops.boxes import box_iou
from tubecnn.ops.interpolation import through_seen_frames
from tubecnn.ops.paths import link_partial, link_whole
from tubecnn.ops.trellis import Proposals, trellis
from tubecnn.ops.trimming import active_spans
from tubecnn.settings import LinkingSettings
from tubecnn.structures import PROPOSAL, Array, Tube


@dataclass(frozen=True)
class Window:
    """What has become final about the frames from ``start`` to ``stop``.

    Attributes:
        pieces: Each tube's part in these frames, by an id that it keeps from window to window. A piece's
            ``frame_scores`` are actionness times presence.
        unfinished: The ids that may go on in the next window.
    """

    start: int
    stop: int
    pieces: dict[int, Tube]
    unfinished: frozenset[int]


def join_pieces(pieces: list[Tube], prior_frames: int) -> Tube:
    """One proposal from its pieces in consecutive windows.

    Its score is the mean of its frames', shrunk as if ``prior_frames`` more frames had scored nothing: a few
    confident frames are weaker evidence than many.
    """
    scores = np.concatenate([piece.frame_scores for piece in pieces if piece.frame_scores is not None])
    score = float(scores.sum(dtype=np.float64) / (len(scores) + prior_frames))
    return Tube(PROPOSAL, pieces[0].start, np.concatenate([piece.boxes for piece in pieces]), score)


@dataclass(frozen=True)
class _OpenTube:
    id: int
    last_box: Array
    peak: float


class Linker:
    """Takes the best path, suppresses the proposals that it overlaps, and repeats.

    It holds ``window + lookahead`` clips, links them and settles the first ``window``. Tubes that run on
    into the lookahead become the first column of the next trellis, so no tube is cut at a border.

    Args:
        frame_step: The encoder's, between whose frames a tube runs straight.
    """

    def __init__(self, settings: LinkingSettings, frame_step: int = 1) -> None:
        self.settings = settings
        self.frame_step = frame_step
        self._clips: list[Proposals] = []
        self._start = 0
        self._open: list[_OpenTube] = []
        self._ids = count()

    def push(self, clip: Proposals) -> Window | None:
        """Add the next clip; every so often, that settles a window."""
        self._clips.append(clip)
        full = len(self._clips) == self.settings.window + self.settings.lookahead
        return self._settle(self.settings.window) if full else None

    def finish(self) -> Window:
        """Settle the clips that are left; at least one must have been pushed."""
        return self._settle(len(self._clips))

    def _settle(self, clips: int) -> Window:
        start = self._start
        stop = start + sum(clip.frames for clip in self._clips[:clips])
        pieces: dict[int, Tube] = {}
        still_open = []
        for tube, continued in self._tubes():
            first, last = max(start, tube.start) - tube.start, min(stop, tube.stop) - tube.start
            if first >= last:
                continue
            assert tube.frame_scores is not None
            key = next(self._ids) if continued is None else continued
            scores = tube.frame_scores[first:last]
            pieces[key] = Tube(PROPOSAL, tube.start + first, tube.boxes[first:last], frame_scores=scores)
            if tube.stop > stop:
                still_open.append(_OpenTube(key, tube.boxes[last - 1], float(tube.frame_scores[first:].max())))
        self._clips, self._start, self._open = self._clips[clips:], stop, still_open
        return Window(start, stop, pieces, frozenset(tube.id for tube in still_open))

    def _tubes(self) -> Iterator[tuple[Tube, int | None]]:
        """Distinct, trimmed tubes over the held clips, each with the id of the open tube that it continues."""
        columns = list(self._clips)
        if self._open:
            # Open tubes enter as a clip of one frame.
            boxes = np.stack([tube.last_box for tube in self._open])[:, None]
            peaks = np.array([tube.peak for tube in self._open], dtype=np.float32)
            columns.insert(0, Proposals(boxes, peaks, np.ones((len(peaks), 1), dtype=np.float32)))
        starts = self._start - bool(self._open) + np.cumsum([0] + [column.frames for column in columns])
        actionness, overlaps = trellis(columns)
        if self._open:
            actionness[0] += 2 * len(columns)  # so that they choose first
        for _ in range(self.settings.max_paths):
            path = self._best_path(actionness, overlaps)
            steps = [(index, int(path[index])) for index in np.flatnonzero(path >= 0).tolist()]
            if not steps:
                return
            origin = int(starts[steps[0][0]])
            boxes = np.concatenate([columns[index].boxes[node] for index, node in steps])
            scores = np.concatenate([columns[i].actionness[node] * columns[i].presence[node] for i, node in steps])
            for first, last in self._spans(scores, resumed=origin < self._start):
                continues = origin + first < self._start
                if continues or last - first >= min(self.settings.min_frames, starts[-1]):
                    straight = through_seen_frames(boxes[first:last], origin + first, self.frame_step)
                    tube = Tube(PROPOSAL, origin + first, straight, frame_scores=scores[first:last])
                    yield tube, self._open[path[0]].id if continues else None
                # What was trimmed away stays in the trellis, where a weaker repeat can still be found.
                for index, node in steps:
                    if starts[index] < origin + last and starts[index + 1] > origin + first:
                        actionness[index, node] = -np.inf
                        if starts[index] >= self._start:  # open tubes are known to be distinct
                            actionness[index, self._same_actor(columns[index], node)] = -np.inf

    def _best_path(self, actionness: Array, overlaps: Array) -> Array:
        """One proposal for each column, or -1 where the path has none."""
        if actionness.max() >= self.settings.min_actionness:
            if self.settings.trim:
                return link_partial(actionness, overlaps, self.settings.min_overlap, self.settings.link_cost)
            for path in link_whole(actionness, overlaps, 1)[0]:
                return path
        return np.full(len(actionness), -1)

    def _spans(self, scores: Array, resumed: bool) -> list[tuple[int, int]]:
        """Where along a path with these frame scores (T,) the action is."""
        if not self.settings.trim:
            return [(0, len(scores))]
        active = scores >= self.settings.active_ratio * scores.max()
        active[0] |= resumed
        return active_spans(active, self.settings.max_gap)

    def _same_actor(self, clip: Proposals, node: int) -> Array:
        return np.flatnonzero(box_iou(clip.boxes, clip.boxes[node]).mean(axis=1) > self.settings.distinct_iou)
