"""Runs side by side: grouped by their settings, and averaged over seeds and splits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, stdev

from matplotlib.figure import Figure

from tubecnn.reporting.figures import plain, shorten

ABSENT = "-"
MAX_COLUMNS = 4


@dataclass(frozen=True)
class Run:
    """``repeat`` names its seed and split; ``groups`` are the options that chose its ``settings``."""

    groups: Mapping[str, str]
    settings: Mapping[str, str]
    repeat: str
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Row:
    settings: Mapping[str, str]
    runs: Sequence[Run]

    def values(self, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs if metric in run.metrics]

    def summary(self, metric: str) -> tuple[float | None, float | None]:
        """The mean and the sample standard deviation."""
        values = self.values(metric)
        return mean(values) if values else None, stdev(values) if values[1:] else None

    def cell(self, metric: str) -> str:
        centre, spread = self.summary(metric)
        text = ABSENT if centre is None else f"{100 * centre:.1f}"
        return text if spread is None else f"{text} ± {100 * spread:.1f}"


def group_runs(runs: Sequence[Run]) -> list[Row]:
    """One row for each distinct set of settings, with just the groups and settings in which the rows differ."""
    alike: dict[tuple[tuple[str, str], ...], list[Run]] = defaultdict(list)
    for run in runs:
        alike[tuple(sorted(run.settings.items()))].append(run)
    named = [{**each[0].groups, **each[0].settings} for each in alike.values()]
    names = dict.fromkeys([*(name for run in runs for name in run.groups), *(name for row in named for name in row)])
    differing = [name for name in names if len({row.get(name) for row in named}) > 1]
    rows = [
        Row({name: row.get(name, ABSENT) for name in differing}, each)
        for row, each in zip(named, alike.values(), strict=True)
    ]
    return sorted(rows, key=lambda row: [_order(value) for value in row.settings.values()])


def telling_settings(rows: Sequence[Row]) -> list[str]:
    """All that differ, or if those are many, the first ones that tell the rows apart."""
    names = list(rows[0].settings)
    if len(names) <= MAX_COLUMNS:
        return names

    def kinds(chosen: list[str]) -> int:
        return len({tuple(row.settings[name] for name in chosen) for row in rows})

    chosen: list[str] = []
    while kinds(chosen) < len(rows):
        chosen.append(max(names, key=lambda name: kinds([*chosen, name])))
    return chosen


def comparison_figure(rows: Sequence[Row], names: Sequence[str], metrics: Sequence[str]) -> Figure:
    """A panel for each metric, with a dot for each run and a bar from the mean less the spread to the mean plus it."""
    labels = [", ".join(f"{name}={shorten(row.settings[name])}" for name in names) or "all runs" for row in rows]
    size = 1 + 0.085 * max(map(len, labels)) + 2.6 * len(metrics), min(1.3 + 0.36 * len(rows), 200)
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, metrics, strict=True):
        for place, row in enumerate(rows):
            centre, spread = row.summary(metric)
            if centre is not None:
                axes.errorbar(100 * centre, place, xerr=100 * (spread or 0), marker="D", color="C0")
                values = [100 * value for value in row.values(metric)]
                axes.plot(values, [place + 0.2] * len(values), ".", color="0.5")
        plain(axes).set_xlabel(f"{metric} (%)", parse_math=False)
    panels[0].set_yticks(range(len(rows)), labels, parse_math=False)
    panels[0].set_ylim(len(rows) - 0.4, -0.6)
    return figure


def _order(value: str) -> tuple[float, str]:
    try:
        return float(value), ""
    except ValueError:
        return float("inf"), value
