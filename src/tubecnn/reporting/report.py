"""``report.html``: one page that needs no other file, no network and no script."""

import base64
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from tubecnn.files import write_text
from tubecnn.metrics.evaluation import Evaluation
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.reporting.classes import class_columns
from tubecnn.reporting.examples import best_and_worst
from tubecnn.reporting.figures import svg
from tubecnn.reporting.history import History
from tubecnn.reporting.plots import precision_at, result_figures, stage_figure

HEADLINES = {
    "frame_map_50": "frame-mAP@0.5",
    "video_map_20": "video-mAP@0.2",
    "video_map_50": "video-mAP@0.5",
    "video_map_50_95": "video-mAP@0.5:0.95",
    "temporal_map_50": "temporal mAP@0.5",
    "accuracy": "accuracy",
    "mean_class_accuracy": "mean class accuracy",
    "joint_pck_20": "joint PCK@0.2",
    "proposal_frame_ap_50": "proposal frame-AP@0.5",
    "proposal_video_ap_50": "proposal video-AP@0.5",
    "proposal_temporal_ap_50": "proposal temporal AP@0.5",
}
COLUMNS = {
    "frame_ap_50": "Frame-AP@0.5",
    "video_ap_50": "Video-AP@0.5",
    "temporal_ap_50": "Temporal AP@0.5",
    "accuracy": "Accuracy",
}
ERRORS = {
    "localisation": "the right class, in the wrong place or a second time",
    "class": "the right place, with the wrong class",
    "time": "a class of this video, in a frame where nothing happens",
    "other": "any other false box",
    "missed": "true boxes that nothing found",
}
PROTOCOLS = {"voc": "VOC 2010: precision is made monotone", "act": "ACT: trapezoids under the raw precision curve"}
MAX_CONFUSIONS = 8


def write_report(path: Path, title: str, facts: Mapping[str, object], evaluation: Evaluation, history: History) -> None:
    """``facts`` say what was scored."""
    board, columns = evaluation.board, class_columns(evaluation.scores)
    scores = {key[5:]: value for key, value in evaluation.scores.items() if key.startswith("test/")}
    columns = {COLUMNS[name]: columns[name] for name in COLUMNS if name in columns}
    lead = next(iter(columns.values()), {})
    ranked = board.tubes[0] if board.tubes else board.spans
    curves = ranked.curves(0.5) if ranked else {}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda value: f"{100 * value:.1f}"
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.from_string((files("tubecnn.reporting") / "report.html").read_text("utf-8")).render(
        title=title,
        facts={name: value for name, value in facts.items() if value not in (None, "")},
        videos=len(evaluation.pairs),
        protocol=board.scoring.protocol if ranked else None,
        protocols=PROTOCOLS,
        boxes=board.tubes is not None,
        headlines={label: scores[name] for name, label in HEADLINES.items() if name in scores},
        scores={name: value for name, value in scores.items() if "/" not in name},
        stages={stage: svg(stage_figure(curves)) for stage, curves in history.items()},
        classes=sorted({name for column in columns.values() for name in column}, key=lambda n: (-lead.get(n, -1), n)),
        columns=columns,
        sparks={
            name: " ".join(f"{x},{26 - 26 * y:.1f}" for x, y in enumerate(precision_at(curve)))
            for name, curve in curves.items()
        },
        figures={name: svg(figure) for name, figure in result_figures(board).items()},
        confusions=_confusions(board),
        errors=[(kind, scores[f"error_{kind}"], text) for kind, text in ERRORS.items() if f"error_{kind}" in scores],
        examples=dict(zip(("Best videos", "Worst videos"), best_and_worst(evaluation), strict=True)),
    )
    write_text(path, page)


def _confusions(board: Scoreboard) -> list[tuple[str, str, int]]:
    """The commonest mistakes, which a large matrix hides."""
    wrong = board.confusion()[:, :-1] * ~np.eye(len(board.confusion()), dtype=bool)
    cells = sorted(np.argwhere(wrong).tolist(), key=lambda cell: -wrong[cell[0], cell[1]])[:MAX_CONFUSIONS]
    return [(board.classes[true], board.classes[found], int(wrong[true, found])) for true, found in cells]
