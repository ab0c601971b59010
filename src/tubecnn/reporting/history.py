"""A run's learning curves, from what the CSV logger wrote."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

History = dict[str, dict[str, dict[int, float]]]  # by stage, metric and step


def read_history(folder: Path, first_steps: Mapping[str, int]) -> History:
    """Each resumption adds a file, whose rows replace those of the steps that it took again."""
    history: History = {stage: defaultdict(dict) for stage in first_steps}
    for path in sorted(folder.glob("version_*/metrics.csv"), key=lambda path: (len(str(path)), path)):
        with path.open(newline="", errors="replace") as file:
            for row in csv.DictReader(file):
                values = {name: value for name, value in row.items() if name and value}
                if not any(name.startswith("test/") for name in values):
                    with suppress(KeyError, ValueError):  # a kill can cut the last row short
                        _add(history, first_steps, int(values.pop("step")), values)
    return {stage: dict(curves) for stage, curves in history.items() if curves}


def _add(history: History, first_steps: Mapping[str, int], step: int, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        # A stage's last validation has the step at which the next stage starts.
        stages = [stage for stage, first in first_steps.items() if first <= step - name.startswith("val/")]
        if stages and name.startswith(("train/", "val/")):
            history[stages[-1]][name][step] = float(value)
