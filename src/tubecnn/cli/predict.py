"""``tubecnn predict``: finds actions in a video, a folder of frames or a folder of videos."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from omegaconf import DictConfig
from tqdm import tqdm

from tubecnn.cli.config import parse, resolved
from tubecnn.cli.inputs import require_inputs
from tubecnn.cli.output import output_folder
from tubecnn.data.media import OVERLAY, entries, find_videos, relative_path, video_ids
from tubecnn.data.tubes_csv import write_tubes_csv
from tubecnn.data.tubes_json import write_tubes
from tubecnn.errors import UserError
from tubecnn.reporting.tables import printable, terminal_table
from tubecnn.settings import Prediction
from tubecnn.structures import Annotations

if TYPE_CHECKING:
    from tubecnn.inference.finder import Finding

log = logging.getLogger(__name__)

SURROGATE = re.compile("[\ud800-\udfff]")
SHOWN_TUBES, SHOWN_ROWS = 5, 60


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    settings, folder = parse(Prediction, config), output_folder("tubes.json", "tubes.csv")
    paths = _inputs(settings.input.expanduser())
    require_inputs(config)
    from tubecnn.inference.finder import Finder
    from tubecnn.reporting.overlay import write_overlay

    find = Finder(settings, paths)
    findings, failures = [], []
    try:
        for name, path in tqdm(paths.items(), "Videos", unit="video", leave=False, disable=len(paths) == 1 or None):
            try:
                if SURROGATE.search(f"{name}{relative_path(path, folder)}"):
                    raise UserError("its name is not UTF-8 text, so the results could not hold it. Rename it.")
                findings.append(find(name))
                if settings.render:
                    write_overlay(findings[-1].video, find.classes, folder / f"{name}{OVERLAY}")
            except Exception as error:  # no video may cost the others their results
                failures.append(printable(str(error) if str(path) in str(error) else f"{path}: {error}"))
    finally:  # nor may Ctrl-C
        if findings:
            found = Annotations(find.classes, tuple(each.video for each in findings))
            times = {each.video.id: each.times for each in findings if each.times is not None}
            write_tubes_csv(found, times, folder / "tubes.csv")
            write_tubes(found, folder / "tubes.json")
            table = _table(findings, settings.min_score)
            log.info("%s\nResults for %d of %d videos are in %s", table, len(findings), len(paths), folder)
    if failures:
        lead = [f"{len(failures)} of {len(paths)} videos failed:"] if len(paths) > 1 else []
        raise UserError("\n  ".join(lead + failures))


def _inputs(path: Path) -> dict[str, Path]:
    """Each video by its id. A folder's earlier overlays are not among them, so no result can replace an input."""
    if not path.exists():
        raise UserError(f"There is no video or folder at {path}.")
    files = list(find_videos(path)) if path.is_dir() else [path]
    if files == [path]:
        return {video_ids([PurePath(path.resolve().name if path.name in ("", "..") else path.name)])[0]: path}
    if not (files := [file for file in files if not file.name.lower().endswith(OVERLAY)]):
        raise UserError(f"{path} holds no videos and no pictures.")
    if others := list(_passed_over(path, set(files))):
        log.warning("Passing over %d files that are not taken for videos, such as %s.", len(others), others[0])
    return dict(zip(video_ids([file.relative_to(path) for file in files]), files, strict=True))


def _passed_over(folder: Path, taken: set[Path]) -> Iterator[Path]:
    for path in entries(folder):
        if path not in taken and path.name != "predict.log":
            yield from _passed_over(path, taken) if path.is_dir() and not path.is_symlink() else [path] * path.is_file()


def _table(findings: list["Finding"], min_score: float) -> str:
    rows: list[list[object]] = []
    for video, _, score in findings:
        if score is not None:
            rows.append([video.id, video.label, f"{score:.2f}", f"0-{video.frames - 1}", ""])
        elif not video.tubes:
            rows.append([video.id, f"(nothing scores {min_score:g})", "", "", ""])
        for tube in sorted(video.tubes[:SHOWN_TUBES], key=lambda tube: tube.start):
            seconds = f"{tube.seconds[0]:.2f}-{tube.seconds[1]:.2f}" if tube.seconds else ""
            rows.append([video.id, tube.label, f"{tube.score:.2f}", f"{tube.start}-{tube.stop - 1}", seconds])
        if weaker := video.tubes[SHOWN_TUBES:]:
            rows.append([video.id, f"({len(weaker)} weaker tubes)", "", "", ""])
    rest = "\nThe rest are in tubes.csv." if rows[SHOWN_ROWS:] else ""
    return terminal_table(["video", "action", "score", "frames", "seconds"], rows[:SHOWN_ROWS]) + rest
