"""The figures of a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tubecnn.metrics.detection import MeanAveragePrecision
from tubecnn.metrics.precision import Curve
from tubecnn.metrics.roc import MAX_FPR, area
from tubecnn.metrics.scoreboard import ROC, TEMPORAL, VIDEO, Scoreboard
from tubecnn.reporting.figures import plain, shorten
from tubecnn.structures import Array

MAX_NUMBERED = 30  # with more classes, the counts would not fit in the cells
UNDERNEATH: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 2, "frameon": False}
RECALLS = np.linspace(0, 1, 101)
VALIDATED = ("frame_map_50", "video_map_50", "video_ap_50", "video_ap_50_95", "accuracy", "pck_20")


def result_figures(board: Scoreboard) -> dict[str, Figure]:
    """Whichever of "precision_recall", "roc" and "confusion" the board has the data for."""
    figures = {}
    lines: list[tuple[str, MeanAveragePrecision, float]] = []
    if board.tubes:
        lines = [("frames", board.tubes[0], 0.5), *(("tubes", board.tubes[1], level) for level in VIDEO)]
    elif board.spans:
        lines = [("spans", board.spans, level) for level in TEMPORAL]
    if lines:
        figures["precision_recall"], axes = _unit_axes("Recall", "Precision, mean of the classes", 1)
        for name, metric, level in lines:
            mean = np.mean([precision_at(curve) for curve in metric.curves(level).values()], axis=0)
            axes.plot(RECALLS, mean, label=f"{name} at IoU {level}")
        axes.legend(**UNDERNEATH)
    if board.tubes and board.classes:
        figures["roc"], axes = _unit_axes("False positive rate", "True positive rate", MAX_FPR)
        for level in ROC:
            false, true = board.tubes[1].roc(level)
            axes.plot(false, true, drawstyle="steps-pre", label=f"IoU {level}: AUC {area(false, true):.3f}")
        axes.legend(**UNDERNEATH)
    if board.confusion().any():
        figures["confusion"] = confusion_figure(board.confusion(), board.classes)
    return figures


def precision_at(curve: Curve) -> Array:
    """The best precision at each of ``RECALLS`` or beyond (101,); 0 where that recall is not reached."""
    envelope = np.append(np.maximum.accumulate(curve.shares[::-1, 0])[::-1], 0)
    return envelope[np.searchsorted(curve.recall[:, 0], RECALLS - 1e-9)]


def stage_figure(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    """One stage's losses and validation scores."""
    figure = Figure((10, 2.7), layout="constrained")
    losses, scores = (plain(axes) for axes in figure.subplots(1, 2, sharex=True))
    for key, points in curves.items():
        (part, name), steps = key.split("/", 1), np.array(sorted(points))
        values = np.array([points[step] for step in steps])
        if part == "train" and name != "lr" and (name == "loss" or sum(k.startswith("train/") for k in curves) > 3):
            parts = np.array_split(np.arange(len(steps)), min(len(steps), 100))
            style = {"color": "black"} if name == "loss" else {"linewidth": 0.9}
            means = [(steps[each].mean(), values[each].mean()) for each in parts]
            losses.plot(*zip(*means, strict=True), marker="." if len(steps) < 5 else "", label=name, **style)
        elif part == "val" and name.endswith(VALIDATED):
            scores.plot(steps, values, marker="o", label=name, clip_on=False)
    losses.set(xlabel="Step", ylabel="Training loss", ylim=(0, None))
    scores.set(xlabel="Step", ylabel="Validation", ylim=(0, 1))
    for axes in (losses, scores):
        axes.locator_params("x", integer=True, nbins=6)
        if axes.lines:
            axes.legend(frameon=False, fontsize=8)
        axes.set_visible(bool(axes.lines))
    return figure


def confusion_figure(counts: Array, classes: Sequence[str]) -> Figure:
    """``counts`` (true, predicted + 1 for no answer), shaded by each cell's share of its row."""
    shares, few = counts / counts.sum(axis=1, keepdims=True).clip(min=1), len(classes) <= MAX_NUMBERED
    names = [shorten(name) for name in classes]
    columns = [*names, "(none)"] if counts[:, -1].any() else names
    side = min(3.2 + (0.3 if few else 0.11) * len(classes), 40)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares[:, : len(columns)], cmap="Blues", vmin=0, vmax=1, interpolation="none")
    figure.colorbar(image, label="Share of the true class", shrink=0.7 if few else 0.3)
    # parse_math would read a class named "$x$" as a formula.
    text: dict[str, Any] = {"parse_math": False, "fontsize": 10 if few else 7.5}
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if few else {"rotation": 90}
    step = 1 + len(names) // 330
    axes.set_xticks(range(0, len(columns), step), columns[::step], **slant, **text)
    axes.set_yticks(range(0, len(names), step), names[::step], **text)
    axes.set(xlabel="Predicted", ylabel="True", title=f"{counts.trace()} of {counts.sum()} videos right")
    for row, column in np.argwhere(counts) if few else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=9)
    return figure


def _unit_axes(x: str, y: str, right: float) -> tuple[Figure, Axes]:
    figure = Figure((4.9, 4.3), layout="constrained")
    axes = plain(figure.subplots())
    axes.set(xlabel=x, ylabel=y, xlim=(0, right), ylim=(0, 1.02))
    return figure, axes
