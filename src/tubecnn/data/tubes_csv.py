"""``tubes.csv``: one box a row."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from tubecnn.data.limits import MAX_BOXES, MAX_CLASSES, MAX_FRAMES, MAX_VIDEOS, refuse_over
from tubecnn.data.media import relative_path, video_ids
from tubecnn.data.splits import split_named
from tubecnn.data.table import as_text, read_table, write_table
from tubecnn.data.tracks import TubeMaker
from tubecnn.data.video import footage_at
from tubecnn.errors import UserError
from tubecnn.ops.interpolation import interpolate
from tubecnn.structures import Annotations, Array, Problem, Split, Tube, VideoRecord, common_label

COLUMNS = ("video", "frame", "track", "label", "x1", "y1", "x2", "y2")
OPTIONAL = ("split", "score", "confidence", "conf")
THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")
Gaps = Literal["interpolate", "split"]


@dataclass
class _Rows:
    """One video's rows. A track's are ``(frame, line, x1, y1, x2, y2, score)``."""

    tracks: dict[tuple[str, str], list[tuple[float, ...]]] = field(default_factory=lambda: defaultdict(list))
    splits: dict[Split, int] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)


def read_tubes_csv(path: Path, gaps: Gaps | None = None) -> Annotations:
    """Labels that differ only in how they were typed are one class. A row with no frame and box lists a video.

    Args:
        gaps: What skipped frames in a track mean. By default they end a tube, unless the rows look like keyframes.
    """
    videos: dict[PurePosixPath, _Rows] = defaultdict(_Rows)
    spellings: Counter[str] = Counter()
    commas, points = 0, 0  # the first line with a decimal comma, and with a point that might mark thousands
    place = cache(lambda name: PurePosixPath(as_text(name).replace("\\", "/")))
    for line, (name, frame, track, label, *box, split, score, confidence, conf) in read_table(path, COLUMNS, OPTIONAL):
        where, score = f"{path}, line {line}", score or confidence or conf
        if not name:
            raise UserError(f"{where}: video is empty. Name the video on every row.")
        rows, label = videos[place(name)], as_text(label)
        refuse_over(MAX_VIDEOS, len(videos), "videos or more", path)
        if split:
            rows.splits.setdefault(_split(split, where), line)
        if label:
            spellings[label] += 1
        if not frame and not any(box):
            rows.labels.update([_key(label)] if label else [])
        elif not label:
            raise UserError(f"{where}: label is empty. Name the class on every row that has a box.")
        else:
            corners = [_number(cell, column, where) for cell, column in zip(box, COLUMNS[4:], strict=True)]
            commas = commas or line * any("," in cell for cell in box)
            points = points or line * any(map(THOUSANDS.fullmatch, box))
            rank = _number(score, "score", where) if score else math.nan
            rows.tracks[re.sub(r"[.,]0+$", "", track), _key(label)].append((_frame(frame, where), line, *corners, rank))
    if commas and points:
        raise UserError(
            f"{path}, line {points}: a point may mark thousands or decimals, as line {commas} has a decimal comma. "
            "Save the numbers without thousands separators."
        )
    if not videos:
        raise UserError(f"{path} has a header and no rows.")

    if gaps == "interpolate":
        tracks = (track for rows in videos.values() for track in rows.tracks.values())
        refuse_over(MAX_BOXES, sum(max(track)[0] - min(track)[0] for track in tracks), "boxes", path)
    classes = {_key(label): label for label, _ in reversed(spellings.most_common())}
    make, records, problems = TubeMaker(path), [], []
    for name, (file, rows) in zip(video_ids(list(videos)), videos.items(), strict=True):
        tubes: list[Tube] = []
        for (track, label), values in rows.tracks.items():
            parts = list(_tubes(classes[label], np.array(sorted(values)), gaps, make))
            if len(parts) > 1 and gaps is None:
                detail = f"track {track} is read as {len(parts)} tubes; dataset.gaps=interpolate would join them"
                problems.append(Problem(name, "track with gaps", detail, error=False))
            tubes += parts
        if len(rows.splits) > 1:
            lines = " and ".join(f"{split} on line {line}" for split, line in rows.splits.items())
            problems.append(Problem(name, "video in two splits", f"{path} has it under {lines}"))
        if len(rows.labels) > 1:
            problems.append(
                Problem(name, "video with two labels", f"{path} gives it {' and '.join(sorted(rows.labels))}")
            )
        record = VideoRecord(name, split=next(iter(rows.splits), None), footage=footage_at(path.parent / file))
        whole = classes[min(rows.labels)] if rows.labels else common_label(tubes)
        records.append(replace(record, tubes=tuple(tubes), label=whole))
    return Annotations(tuple(sorted(classes.values())), tuple(records), problems=tuple(problems))


def write_tubes_csv(annotations: Annotations, times: Mapping[str, Array], path: Path) -> None:
    """Write detections, with the ``times`` (frames,) of each video's frames, by id."""

    def rows(video: VideoRecord) -> Iterable[tuple[object, ...]]:
        name = relative_path(video.footage.path, path.parent) if video.footage and video.footage.path else video.id
        if not video.tubes:
            yield name, "", "", video.label or "", *[""] * 4, "" if video.score is None else round(video.score, 6), ""
        for track, tube in enumerate(video.tubes):
            for frame, box in enumerate(tube.boxes, start=tube.start):
                corners = box.astype(float).round(2).tolist()
                time = round(float(times[video.id][frame]), 4) if video.id in times else ""
                yield name, frame, track, tube.label, *corners, round(tube.score or 0, 6), time

    write_table(path, (*COLUMNS, "score", "time"), (row for video in annotations.videos for row in rows(video)))


def _tubes(label: str, rows: Array, gaps: Gaps | None, make: TubeMaker) -> Iterator[Tube]:
    """A track's tubes, from its ``rows`` (n, 7) in order."""
    rows = rows[np.r_[True, (np.diff(rows[:, [0, 2, 3, 4, 5]], axis=0) != 0).any(axis=1)]]  # a row may be there twice
    steps, lines = np.diff(rows[:, 0]), rows[:, 1].astype(int)
    if not steps.all():
        at = steps.argmin()
        raise UserError(
            f"{make.source}, line {lines[at + 1]}: line {lines[at]} has another box for this video, track and "
            "frame. Give each actor a track of its own."
        )
    runs = [rows] if gaps == "interpolate" else np.split(rows, np.flatnonzero(steps > 1) + 1)
    if gaps is None and len(runs) > 1 and (lone := [run for run in runs if len(run) == 1]):
        raise UserError(
            f"{make.source}, line {lone[0][0, 1]:.0f}: this track has no frame next to {lone[0][0, 0]:.0f}. If "
            "its rows are keyframes, add dataset.gaps=interpolate; if the action stops there, dataset.gaps=split."
        )
    if 0 < (blank := np.isnan(rows[:, 6])).sum() < len(rows):
        raise UserError(
            f"{make.source}, line {lines[blank.argmax()]}: score is empty, and the track's other rows have one."
        )
    for run in runs:
        tube, scores = make(label, run[:, 0], run[:, 2:6]), run[:, 6:]
        if np.isnan(scores).any():
            yield tube
        else:
            each = interpolate(run[:, 0], scores, np.arange(tube.start, tube.stop))[:, 0] if np.ptp(scores) else None
            yield replace(tube, score=float(scores.mean() if np.ptp(scores) else scores[0, 0]), frame_scores=each)


@lru_cache(MAX_CLASSES)
def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def _number(cell: str, column: str, where: str) -> float:
    if "," in cell and column != "score" and THOUSANDS.fullmatch(cell):
        raise UserError(f"{where}: {column} is {cell!r}, whose comma may mark thousands or decimals. Use 1234.5.")
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e30:
        raise UserError(f"{where}: {column} is {repr(cell) if cell else 'empty'}, and must be a number.")
    return value


def _frame(cell: str, where: str) -> float:
    frame = _number(cell, "frame", where)
    if not frame.is_integer() or not 0 <= frame <= MAX_FRAMES:
        raise UserError(f"{where}: frame is {cell!r}, and must be a whole number from 0 to {MAX_FRAMES:,}.")
    return frame


def _split(cell: str, where: str) -> Split:
    if (split := split_named(cell)) is None:
        raise UserError(f"{where}: split is {cell!r}, and must be train, val, test or empty.")
    return split
