"""Scoring a system's predictions for a dataset's test videos."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from tubecnn.data.selection import rename_classes, select_classes
from tubecnn.errors import UserError
from tubecnn.metrics.matching import score_of
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.settings import Scoring
from tubecnn.structures import PROPOSAL, Annotations, Span, Tube, VideoRecord

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """``pairs`` holds each video as predicted and as it is; ``scores`` has the names of ``metrics.json``."""

    pairs: list[tuple[VideoRecord, VideoRecord]]
    board: Scoreboard
    scores: dict[str, float]


def evaluate(predictions: Annotations, truth: Annotations, scoring: Scoring) -> Evaluation:
    """Score every video of ``truth``, with the metrics that suit the predictions: of tubes, or of labels alone."""
    classless = predictions.classes == (PROPOSAL,) and truth.classes != (PROPOSAL,)
    if not classless:
        predictions = _with_true_classes(predictions, truth)
    pairs = _paired(predictions, truth)
    answers = [predicted for predicted, _ in pairs]
    if any(video.tubes or video.spans for video in answers) or not any(video.label for video in answers):
        board = Scoreboard.of_tubes(() if classless else truth.classes, scoring)
        if (unboxed := [v.id for v in truth.videos if not v.located]) and any(v.tubes for v in truth.videos):
            log.warning(
                "%d test videos, such as %s, have a class but no boxes, so frame- and video-mAP leave them out. "
                "Give a video with no action no label.",
                len(unboxed),
                unboxed[0],
            )
    else:
        joints = predictions.joint_names == truth.joint_names and all(p.joints and t.joints for p, t in pairs)
        board = Scoreboard.of_labels(truth.classes, joints)
    for pair in tqdm(pairs, "Scoring", unit="video", leave=False, delay=1):
        board.update(*pair)
    scores = {f"test/{name}": value for name, value in board.compute().items()}
    if not scores:
        raise UserError("The test videos have no boxes, spans or labels that these predictions can be scored against.")
    # Every value is a number, so the protocol is named by a key.
    return Evaluation(pairs, board, {f"protocol/{scoring.protocol}": 1.0, **scores})


def _with_true_classes(predictions: Annotations, truth: Annotations) -> Annotations:
    predictions = rename_classes(predictions, truth.classes)
    shared = [name for name in truth.classes if name in predictions.classes]
    others = [name for name in predictions.classes if name not in shared]
    if others and not shared:
        raise UserError(
            f"The predictions' classes ({', '.join(others[:5])}) are none of the truth's "
            f"({', '.join(truth.classes[:5])}). Classes are matched by name."
        )
    if others:
        log.warning("The truth has no class %s; those predictions are not scored.", ", ".join(others))
    if lacking := [name for name in truth.classes if name not in shared]:
        log.warning("The predictions have no class %s, which scores 0. dataset.classes= selects.", ", ".join(lacking))
    kept = {video.id: video for video in select_classes(predictions, shared).videos}
    videos = tuple(kept.get(v.id, replace(v, tubes=(), spans=(), label=None)) for v in predictions.videos)
    return replace(predictions, videos=videos)


def _paired(predictions: Annotations, truth: Annotations) -> list[tuple[VideoRecord, VideoRecord]]:
    # A table names a video by its path from the table's own folder, so the file itself identifies it too.
    true_ids, by_file = {video.id for video in truth.videos}, {_file(video): video.id for video in truth.videos}
    by_file.pop(None, None)
    found = {v.id if v.id in true_ids else by_file.get(_file(v), v.id): v for v in predictions.videos}
    absent = [video.id for video in truth.videos if video.id not in found]
    if found and len(absent) == len(truth.videos):
        raise UserError(
            f"No predicted video is a test video: the predictions have ids like {next(iter(found))!r}, and the "
            f"truth like {absent[0]!r}. Check the ids, and that the dataset and its split are the right ones."
        )
    if absent:
        log.warning("%d test videos, such as %s, have no predictions and count as missed.", len(absent), absent[0])
    if extra := len(found) + len(absent) - len(truth.videos):
        log.warning("%d predicted videos are not among the test videos, and are not scored.", extra)
    return [(_comparable(found.get(video.id, VideoRecord(video.id)), video), video) for video in truth.videos]


def _file(video: VideoRecord) -> Path | None:
    return video.footage.path.resolve() if video.footage and video.footage.path else None


def _comparable(predicted: VideoRecord, truth: VideoRecord) -> VideoRecord:
    """In the truth's pixels, and with its best detection's label if it has none of its own."""
    if predicted.width and truth.width and predicted.size != truth.size:
        predicted = replace(predicted, tubes=tuple(t.resized(predicted.size, truth.size) for t in predicted.tubes))
    detections: list[Tube | Span] = [*predicted.tubes, *(span for span in predicted.spans if span.label)]
    if predicted.label is None and detections:
        return replace(predicted, label=max(detections, key=score_of).label)
    return predicted
