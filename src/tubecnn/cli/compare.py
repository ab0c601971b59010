"""``tubecnn compare``: tabulates finished runs."""

import json
import logging
from collections import Counter
from pathlib import Path

import yaml
from omegaconf import DictConfig

from tubecnn.cli.config import names_in, resolved
from tubecnn.cli.output import output_folder
from tubecnn.cli.run_folder import MAIN_VALIDATION, RunFolder, essential
from tubecnn.data.table import write_table
from tubecnn.errors import UserError
from tubecnn.files import write_text
from tubecnn.reporting.comparison import Row, Run, comparison_figure, group_runs, telling_settings
from tubecnn.reporting.figures import save_png
from tubecnn.reporting.tables import markdown_table, terminal_table

log = logging.getLogger(__name__)

REPEATS = ("seed", "dataset.split", "train_dataset.split")
# The first that any run has, of each line.
USUAL = (
    MAIN_VALIDATION,
    ("test/frame_map_50", "test/proposal_frame_ap_50", "test/temporal_map_50"),
    ("test/video_map_20",),
    ("test/video_map_50", "test/proposal_video_ap_50"),
    ("test/accuracy",),
)


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    folder = output_folder("comparison.csv", "comparison.md", "comparison.png")
    runs = _find_runs([Path(name).expanduser() for name in names_in(config["runs"], "runs")])
    known = sorted({name for run in runs for name in run.metrics if not name.startswith("protocol/")})
    metrics = [name for line in USUAL for name in [name for name in line if name in known][:1]]
    if config["metrics"] is not None:
        metrics = names_in(config["metrics"], "metrics")
    if unknown := [name for name in metrics if name not in known]:
        raise UserError(f"No run has {unknown[0]}. They have {', '.join(n for n in known if n.count('/') == 1)}.")
    rows = group_runs(runs)
    names, every = telling_settings(rows), list(rows[0].settings)
    header = [*names, "runs", *metrics]
    cells = [[*(row.settings[name] for name in names), len(row.runs), *map(row.cell, metrics)] for row in rows]
    protocols = " and ".join(sorted({run.settings["protocol"] for run in runs if "protocol" in run.settings}))
    notes = [f"Percent: the mean ± standard deviation over seeds and splits. Protocol: {protocols or 'not recorded'}."]
    notes += _caveats(rows, len(every) - len(names))
    write_text(folder / "comparison.md", "\n\n".join([markdown_table(header, cells).rstrip(), *notes]) + "\n")
    write_table(
        folder / "comparison.csv",
        [*every, "runs", *(f"{name} {part}" for name in known for part in ("mean", "std"))],
        [[*row.settings.values(), len(row.runs), *(x for name in known for x in row.summary(name))] for row in rows],
    )
    save_png(comparison_figure(rows, names, metrics), folder / "comparison.png")
    log.info("%s\n\n%s\nResults are in %s", terminal_table(header, cells), "\n".join(notes), folder)


def _find_runs(roots: list[Path]) -> list[Run]:
    if missing := [root for root in roots if not root.is_dir()]:
        raise UserError(f"There is no folder {missing[0]}. Pass the output= of a run or a sweep as runs=.")
    paths = sorted({path.parent.resolve() for root in roots for path in root.rglob("run.json")})
    folders = [RunFolder(path) for path in paths]
    finished = [folder for folder in folders if folder.metrics.exists()]
    if not finished:
        raise UserError(f"There is no finished run under {', '.join(map(str, roots))}.")
    if others := [folder.path for folder in folders if folder not in finished]:
        log.warning("%d runs have not finished and are left out, such as %s.", len(others), others[0])
    return [_read(folder) for folder in finished]


def _read(folder: RunFolder) -> Run:
    try:
        values, metrics = essential(folder.read_config()), folder.read_metrics()
        groups = folder.read_record()["groups"]
    except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise UserError(f"The run in {folder.path} was edited or is damaged: {error!r}") from error
    settings = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
    repeat = " ".join(settings.pop(name, "") for name in REPEATS)
    return Run({name: option for name, option in groups.items() if name != "logger"}, settings, repeat, metrics)


def _caveats(rows: list[Row], hidden: int) -> list[str]:
    repeats = [Counter(run.repeat for run in row.runs) for row in rows]
    notes = [f"{hidden} more settings differ along with these; comparison.csv has them all."] if hidden else []
    if any(set(each) != set(repeats[0]) for each in repeats):
        notes.append("The rows do not cover the same seeds and splits, so their means are not like for like.")
    if any(max(each.values()) > 1 for each in repeats):
        notes.append("Some rows have one seed and split more than once, which understates their spread.")
    return notes
