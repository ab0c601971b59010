"""Linking clips' proposals into distinct tubes, as the clips arrive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from tubecnn.ops.boxes import box_iou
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
            ``frame_scores`` are its actionness.
        unfinished: The ids that may go on in the next window.
    """

    start: int
    stop: int
    pieces: dict[int, Tube]
    unfinished: frozenset[int]


@dataclass(frozen=True)
class _OpenTube:
    id: int
    last_box: Array
    peak: float


class Linker:
    """Takes the best path, suppresses the proposals that it overlaps, and repeats.

    It holds ``window + lookahead`` clips, links them and settles the first ``window``. Tubes that run on
    into the lookahead become the first column of the next trellis, so no tube is cut at a border.
    """

    def __init__(self, settings: LinkingSettings) -> None:
        self.settings = settings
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
        for path in self._distinct_paths(columns):
            steps = [(column, node) for column, node in zip(columns, path, strict=True) if node >= 0]
            boxes = np.concatenate([column.boxes[node] for column, node in steps])
            scores = np.concatenate([np.full(c.frames, c.actionness[node]) for c, node in steps])
            origin = int(starts[np.argmax(path >= 0)])
            spans = [(0, len(boxes))]
            if self.settings.trim:
                evidence = scores * np.concatenate([column.presence[node] for column, node in steps])
                active = evidence >= self.settings.active_ratio * evidence.max()
                active[0] |= origin < self._start
                spans = active_spans(active, self.settings.max_gap)
            for first, last in spans:
                continues = origin + first < self._start
                if continues or last - first >= min(self.settings.min_frames, starts[-1]):
                    tube = Tube(PROPOSAL, origin + first, boxes[first:last], frame_scores=scores[first:last])
                    yield tube, self._open[path[0]].id if continues else None

    def _distinct_paths(self, columns: Sequence[Proposals]) -> Iterator[Array]:
        """Paths (m,), best first, that share no actor; -1 where a path has no proposal."""
        settings = self.settings
        actionness, overlaps = trellis(columns)
        if self._open:
            # Open tubes choose first, and can only start from where they are.
            actionness[0] += 2 * len(columns)
        for _ in range(settings.max_paths):
            if actionness.max() < settings.min_actionness:
                return
            if settings.trim:
                path = link_partial(actionness, overlaps, settings.min_overlap)
            elif len(paths := link_whole(actionness, overlaps, 1)[0]):
                path = paths[0]
            else:
                return
            if (path < 0).all():
                return
            yield path
            for index in np.flatnonzero(path >= 0):
                boxes = columns[index].boxes
                same_actor = box_iou(boxes, boxes[path[index]]).mean(axis=1) > settings.distinct_iou
                actionness[index, np.flatnonzero(same_actor)] = actionness[index, path[index]] = -np.inf
