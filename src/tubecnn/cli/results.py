"""From a trained model's answers to a finished run folder."""

import logging
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from tubecnn.cli.config import Config
from tubecnn.cli.run_folder import RunFolder
from tubecnn.cli.session import Session, open_session
from tubecnn.cli.uploads import upload_results
from tubecnn.data.tubes_json import read_tubes, write_tubes
from tubecnn.metrics.evaluation import evaluate
from tubecnn.ranks import rank
from tubecnn.reporting.figures import save_png
from tubecnn.reporting.history import read_history
from tubecnn.reporting.plots import confusion_figure
from tubecnn.reporting.report import write_report
from tubecnn.reporting.summary import summary
from tubecnn.settings import RunSettings
from tubecnn.structures import Annotations
from tubecnn.tasks.stage import Stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """The answers for the test videos, the kept weights' ``validation`` scores, and the ``stages`` that were logged."""

    predictions: Annotations
    validation: dict[str, float]
    stages: list[Stage]
    needs_joints: bool = False


Procedure = Callable[[Session, Annotations, RunSettings], Outcome]


def train_and_report(
    procedure: Procedure, annotations: Annotations, run: RunSettings, folder: RunFolder, config: Config
) -> None:
    with open_session(config, folder, run.seed) as session:
        outcome = procedure(session, annotations, run)
        if rank() == 0:
            _finish(session, outcome, annotations, run)


def _finish(session: Session, outcome: Outcome, annotations: Annotations, run: RunSettings) -> None:
    folder, stages = session.folder, outcome.stages
    write_tubes(outcome.predictions, folder.predictions)
    tested = {video.id for video in outcome.predictions.videos}
    truth = annotations.with_videos(video for video in annotations.videos if video.id in tested)
    # Scoring the rounded file gives exactly what `evaluate` will.
    evaluation = evaluate(read_tubes(folder.predictions), truth, run)
    for logger in session.loggers:
        logger.log_metrics({**outcome.validation, **evaluation.scores}, stages[-1].run_steps if stages else 0)
        logger.save()
    if "frame" not in evaluation.board.metrics:
        save_png(confusion_figure(evaluation.board.confusion(), truth.classes), folder.path / "confusion.png")
    record = folder.read_record()
    facts = {**record["groups"], "seed": run.seed, "commit": (record["commit"] or "")[:10]}
    for incidental in ("trainer", "logger"):
        facts.pop(incidental, None)
    history = read_history(folder.path / "csv", {stage.name: stage.first_step for stage in stages})
    write_report(folder.report, folder.path.name, facts, evaluation, history)
    upload_results(session, evaluation, run.upload)
    folder.finish({**evaluation.scores, **outcome.validation})
    log.info("\n%s\nResults are in %s; open report.html.", summary(evaluation.scores, len(tested)), folder.path)
    joints = " joints=FILE" if outcome.needs_joints else ""
    log.info("Next: tubecnn predict checkpoint=%s input=VIDEO%s", shlex.quote(str(folder.model)), joints)
