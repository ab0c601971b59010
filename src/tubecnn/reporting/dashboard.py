"""A Weights & Biases workspace that compares runs across splits, seeds and hyperparameters."""

from importlib import import_module
from typing import Any

from tubecnn.errors import UserError

STEP = "trainer/global_step"  # where Lightning's logger puts the step axis
TESTED = ("test/frame_map_50", "test/video_map_20", "test/video_map_50", "test/video_map_50_95", "test/accuracy")
VALIDATED = ("val/proposal_video_ap_50_95", "val/frame_map_50", "val/video_map_50", "val/accuracy")
TRAINED = ("train/loss", "train/actionness", "train/anchor_box", "train/frame_box", "train/class", "train/lr")
SEARCHED = ("schedule.tpn.lr", "schedule.recognition.lr", "schedule.recognition.weight_decay", "recognition.dropout")
PICTURES = ("test/precision_recall", "test/roc", "test/confusion")


def build_dashboard(entity: str, project: str) -> Any:
    """It is built offline; only its ``save`` needs an account."""
    try:
        workspaces, panels = (import_module(f"wandb_workspaces.{name}") for name in ("workspaces", "reports.v2"))
    except ImportError:
        raise UserError('The dashboard needs wandb-workspaces: pip install "tubecnn[dashboard]".') from None

    def section(name: str, content: list[Any]) -> Any:
        return workspaces.Section(name=name, panels=content, is_open=True)

    def bars(setting: str) -> list[Any]:
        by = panels.Config(setting)
        return [
            panels.BarPlot(title=m, metrics=[m], groupby=by, groupby_aggfunc="mean", groupby_rangefunc="stddev")
            for m in TESTED
        ]

    axes = [*map(panels.Config, SEARCHED), panels.SummaryMetric("val/video_map_50")]
    sections = [
        section("Test, by run", [panels.BarPlot(title=name, metrics=[name]) for name in TESTED]),
        section("Test, by split", bars("dataset.split")),
        section("Test, by seed", bars("seed")),
        section(
            "Hyperparameters",
            [
                panels.ParallelCoordinatesPlot(
                    columns=[panels.ParallelCoordinatesPlotColumn(metric=axis) for axis in axes]
                ),
                panels.RunComparer(diff_only="split"),
            ],
        ),
        section("Validation", [panels.LinePlot(title=name, x=STEP, y=[name]) for name in VALIDATED]),
        section("Training", [panels.LinePlot(title=name, x=STEP, y=[name]) for name in TRAINED]),
        section("Classes", [panels.MediaBrowser(title=name, media_keys=[name]) for name in PICTURES]),
    ]
    return workspaces.Workspace(entity=entity, project=project, name="tubecnn", sections=sections)
