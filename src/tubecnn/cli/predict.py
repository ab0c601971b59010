"""``tubecnn predict``: finds actions in a video, a folder of frames or a folder of videos."""

import logging
import re

from omegaconf import DictConfig
from tqdm import tqdm

from tubecnn.cli.config import parse, resolved
from tubecnn.cli.inputs import require_inputs
from tubecnn.cli.output import output_folder
from tubecnn.data.input_videos import videos_at
from tubecnn.data.media import OVERLAY, relative_path
from tubecnn.data.tubes_csv import write_tubes_csv
from tubecnn.data.tubes_json import write_tubes
from tubecnn.errors import UserError, printable
from tubecnn.reporting.findings import findings_table
from tubecnn.settings import Prediction
from tubecnn.structures import Annotations

log = logging.getLogger(__name__)

SURROGATE = re.compile("[\ud800-\udfff]")


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    settings, folder = parse(Prediction, config), output_folder("tubes.json", "tubes.csv")
    paths = videos_at(settings.input.expanduser())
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
            table = findings_table(found.videos, settings.min_score)
            log.info("%s\nResults for %d of %d videos are in %s", table, len(findings), len(paths), folder)
    if failures:
        lead = [f"{len(failures)} of {len(paths)} videos failed:"] if len(paths) > 1 else []
        raise UserError("\n  ".join(lead + failures))
