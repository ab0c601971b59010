"""The videos that a system does best and worst on."""

import io
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from tubecnn.errors import UserError
from tubecnn.metrics.evaluation import Evaluation
from tubecnn.metrics.matching import score_of
from tubecnn.metrics.scoreboard import as_proposals
from tubecnn.ops.tubes import tube_iou
from tubecnn.reporting.painting import mark_of, paint, stills
from tubecnn.settings import MIN_SCORE
from tubecnn.structures import Tube, VideoRecord

GREEN, RED = (40, 220, 90), (255, 90, 80)
VIDEOS, FRAMES, WIDTH, MAX_TUBES = 3, 4, 320, 20


class Example(NamedTuple):
    """``agreement`` is from 0 to 1; ``pictures`` are JPEG files, by frame."""

    name: str
    agreement: float
    true: list[str]
    found: list[str]
    pictures: dict[int, bytes]


def best_and_worst(evaluation: Evaluation) -> tuple[list[Example], list[Example]]:
    """Each list spreads over the classes where it can."""
    boxes, classless = evaluation.board.tubes is not None, not evaluation.board.classes
    ranked = []
    for predicted, truth in evaluation.pairs:
        truth = as_proposals(truth) if classless else truth
        if boxes and truth.located and (truth.tubes or _shown(predicted, truth)):
            ranked.append((_agreement(_shown(predicted, truth), truth), predicted, truth))
        elif not boxes and truth.label:
            ranked.append((float(predicted.label == truth.label), predicted, truth))
    ranked.sort(key=lambda each: -each[0])
    half = (len(ranked) + 1) // 2
    best = [each for each in ranked[:half] if each[0] > 0]
    worst = [each for each in ranked[len(best) :][::-1] if each[0] < 1]

    def varied(items: list[tuple[float, VideoRecord, VideoRecord]]) -> list[Example]:
        firsts = {item[2].label: index for index, item in reversed(list(enumerate(items[: 5 * VIDEOS])))}
        chosen = list(dict.fromkeys([*sorted(firsts.values()), *range(len(items))]))[:VIDEOS]
        return [_example(*items[index]) for index in sorted(chosen)]

    return varied(best), varied(worst)


def _shown(predicted: VideoRecord, truth: VideoRecord) -> list[Tube]:
    """What ``predict`` would show, or else the best tube where there was something to find."""
    tubes = sorted(predicted.tubes, key=lambda tube: -score_of(tube))[:MAX_TUBES]
    return [tube for tube in tubes if score_of(tube) >= MIN_SCORE] or tubes[: bool(truth.tubes)]


def _agreement(found: list[Tube], truth: VideoRecord) -> float:
    """The mean, over true and found tubes, of the best overlap with one of the same class on the other side."""
    overlaps = np.array([[tube_iou(a, b) * (a.label == b.label) for b in found] for a in truth.tubes])
    return float(np.concatenate([overlaps.max(axis=0), overlaps.max(axis=1)]).mean()) if overlaps.size else 0.0


def _example(agreement: float, predicted: VideoRecord, truth: VideoRecord) -> Example:
    found = _shown(predicted, truth)
    tubes = [*found, *truth.tubes]
    acting = np.unique(np.concatenate([np.arange(t.start, t.stop) for t in tubes] or [np.arange(truth.frames or 1)]))
    frames = np.unique(acting[((np.arange(FRAMES) + 0.5) / FRAMES * len(acting)).astype(int)]).tolist()
    pictures = {}
    for frame, (picture, scale) in zip(frames, _backdrops(truth, tubes, frames), strict=False):
        marks = [mark_of(t, frame, RED, scale) for t in found if t.start <= frame < t.stop]
        marks += [
            mark_of(t, frame, GREEN, scale)._replace(caption="") for t in truth.tubes if t.start <= frame < t.stop
        ]
        paint(picture, marks)
        picture.save(buffer := io.BytesIO(), "JPEG", quality=85, subsampling=0)
        pictures[frame] = buffer.getvalue()
    true = [_describe(tube) for tube in truth.tubes] or sorted(truth.classes)
    answers = [_describe(tube) for tube in found] or ([predicted.label] if predicted.label else [])
    return Example(truth.id, agreement, true, answers, pictures)


def _backdrops(video: VideoRecord, tubes: list[Tube], frames: list[int]) -> list[tuple[Image.Image, float]]:
    """Scoring needs no footage, so without it the boxes go on grey."""
    if video.footage is not None:
        with suppress(UserError, OSError):
            return stills(video.footage, frames, WIDTH)
    if not tubes:
        return []
    reach = np.concatenate([tube.boxes[:, 2:] for tube in tubes]).max(axis=0).clip(min=1) * 1.05
    size = np.array([video.width, video.height]) if video.width else reach
    scale = float(WIDTH / size.max())
    return [(Image.new("RGB", np.ceil(size * scale).astype(int).tolist(), "#444"), scale) for _ in frames]


def _describe(tube: Tube) -> str:
    score = "" if tube.score is None else f" {tube.score:.2f}"
    return f"{tube.label}{score}, frames {tube.start} to {tube.stop - 1}"
