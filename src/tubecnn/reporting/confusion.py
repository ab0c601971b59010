"""The confusion matrix as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from tubecnn.files import write_atomically
from tubecnn.structures import Array

MAX_NUMBERED = 30  # with more classes, the counts would not fit in the cells


def plot_confusion(counts: Array, classes: Sequence[str], path: Path) -> None:
    """Write a PNG of ``counts`` (true, predicted), shaded by each cell's share of its row."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = min(3.5 + 0.3 * len(classes), 20)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="Share of the true class", shrink=0.7)
    names = [name if len(name) <= 28 else f"{name[:27]}…" for name in classes]
    # parse_math would read a class named "$x$" as a formula.
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True", title=f"{counts.trace()} of {counts.sum()} test videos right")
    if len(classes) <= MAX_NUMBERED:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=9)
    with write_atomically(path) as file:
        figure.savefig(file, format="png", dpi=110)
