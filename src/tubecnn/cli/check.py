"""``tubecnn check``: counts, validates and previews a dataset, and converts it to ``tubes.json``."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig

from tubecnn.cli.config import parse, resolved
from tubecnn.cli.datasets import read_dataset
from tubecnn.cli.output import output_folder
from tubecnn.data.cache import shared_cache
from tubecnn.data.checks import check_dataset
from tubecnn.data.oversights import oversights
from tubecnn.data.problems import advice, list_problems
from tubecnn.data.table import write_table
from tubecnn.data.tubes_json import write_tubes
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.reporting.previews import write_previews
from tubecnn.reporting.tables import terminal_table
from tubecnn.settings import Checking
from tubecnn.structures import SPLITS, Annotations, VideoRecord

log = logging.getLogger(__name__)

EXAMPLES = 10


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    settings = parse(Checking, config)
    folder = output_folder("tubes.json", "problems.csv", *["videos"] * settings.save_videos)
    annotations = check_dataset(read_dataset(config), shared_cache(settings.cache_gb))
    log.info(_counts(annotations))
    if settings.save_videos:
        annotations = annotations.with_videos(_as_file(video, folder / "videos") for video in annotations.videos)
    write_tubes(annotations, folder / "tubes.json")
    previews = write_previews(annotations, settings.previews, folder / "previews")
    problems = annotations.problems
    doubts = () if annotations.layout or config["dataset"]["classes"] else oversights(annotations)
    rows = [("error" if each.error else "repaired", each.kind, each.video, each.detail) for each in problems]
    rows += [("doubt", each.kind, each.video, each.detail) for each in doubts]
    if rows:
        write_table(folder / "problems.csv", ("severity", "kind", "video", "detail"), rows)
    if repairs := [problem for problem in problems if not problem.error]:
        log.info("\nDealt with:\n%s", list_problems(repairs, EXAMPLES // 3))
    if doubts:
        log.info("\nWorth a look:\n%s", list_problems(doubts, EXAMPLES))
    log.info("\nWrote tubes.json%s and %d previews to %s", ", problems.csv" if rows else "", previews, folder)
    if errors := [problem for problem in problems if problem.error]:
        raise UserError(
            f"The dataset has errors, all in problems.csv:\n{list_problems(errors, EXAMPLES)}{advice(annotations)}"
        )
    log.info("No errors.")


def _as_file(video: VideoRecord, folder: Path) -> VideoRecord:
    """Generated footage has no file until it is written here."""
    if video.footage is None or video.footage.path:
        return video
    from tubecnn.reporting.overlay import write_overlay

    path = folder / f"{video.id}.mp4"
    write_overlay(replace(video, tubes=(), label=None), (), path)
    return replace(video, footage=VideoFile(path))


def _counts(annotations: Annotations) -> str:
    """Videos by split, then tubes, boxes and spans, for each class and for all."""
    counts: dict[str | None, Counter[str]] = {name: Counter() for name in (*annotations.classes, "(no action)", None)}

    def add(name: str | None, video: VideoRecord) -> None:
        tubes = [tube for tube in video.tubes if name in (None, tube.label)]
        spans = sum(span.label is not None and name in (None, span.label) for span in video.spans)
        found = {str(video.split): 1, "tubes": len(tubes), "boxes": sum(map(len, tubes)), "spans": spans}
        counts.setdefault(name, Counter()).update(found)

    for video in annotations.videos:
        for name in (*(video.classes or ["(no action)"]), None):
            add(name, video)
    total = counts.pop(None)
    columns = [name for name in (*SPLITS, "tubes", "boxes", "spans") if total[name]]
    named = [(name, each) for name, each in counts.items() if each or name in annotations.classes] + [("all", total)]
    header = ["class", *(f"{name} videos" if name in SPLITS else name for name in columns)]
    return terminal_table(header, [[name, *(each[column] for column in columns)] for name, each in named])
