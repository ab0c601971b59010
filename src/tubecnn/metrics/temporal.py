"""Matching stretches of time, by THUMOS'14's rules."""

from collections.abc import Mapping, Sequence

import numpy as np

from tubecnn.errors import UserError
from tubecnn.metrics.matching import Matches, score_of
from tubecnn.structures import Span, Tube, VideoRecord


def match_spans(
    predicted: VideoRecord, truth: VideoRecord, classes: Mapping[str, int], thresholds: Sequence[float]
) -> Matches:
    """Each true span in turn takes the free detection that overlaps it most, if that is over the threshold.

    A video's spans are its own, or else the extents of its tubes.
    """
    true, found = (_spans(video, predicted, truth) for video in (truth, predicted))
    true_classes, found_classes = (np.array([classes[str(s.label)] for s in x], dtype=int) for x in (true, found))
    starts, stops = np.array([span.start for span in found]), np.array([span.stop for span in found])
    levels = np.asarray(thresholds)
    hits = np.zeros((len(found), len(levels)), dtype=bool)
    for span, label in zip(true if found else [], true_classes, strict=False):
        shared = np.minimum(stops, span.stop) - np.maximum(starts, span.start)
        spanned = (np.maximum(stops, span.stop) - np.minimum(starts, span.start)).clip(min=1e-9)
        free = np.where(hits | (found_classes != label)[:, None], -1.0, (shared / spanned)[:, None])
        hits[free.argmax(axis=0), np.arange(len(levels))] |= free.max(axis=0) > levels
    ignored = np.zeros(len(found), dtype=bool)
    for span in truth.spans:
        if span.label is None:
            ignored |= (starts < span.stop) & (stops > span.start)
    scores = np.array([score_of(span) for span in found])
    return Matches(found_classes, scores, hits, ignored, np.zeros(len(found)), true_classes, np.zeros(len(true)))


def _spans(video: VideoRecord, predicted: VideoRecord, truth: VideoRecord) -> list[Span]:
    fps, in_seconds = truth.fps or predicted.fps, bool(truth.spans or predicted.spans)

    def extent(tube: Tube) -> tuple[float, float]:
        if not in_seconds:
            return tube.start, tube.stop
        if tube.seconds:
            return tube.seconds
        if not fps:
            raise UserError(
                f"{truth.id} has spans in seconds and tubes in frames. Give the video an fps, or each tube its "
                "start_time and end_time."
            )
        return tube.start / fps, tube.stop / fps

    own = [span for span in video.spans if span.label is not None]
    return own or [Span(tube.label, *extent(tube), tube.score) for tube in video.tubes]
