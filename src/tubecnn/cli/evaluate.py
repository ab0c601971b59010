"""``tubecnn evaluate``: scores a file of predictions, or a checkpoint, on a dataset's test videos."""

import logging
from dataclasses import replace
from pathlib import Path

from omegaconf import DictConfig

from tubecnn.cli.config import Config, parse, resolved
from tubecnn.cli.datasets import class_names, read_dataset
from tubecnn.cli.inputs import require_inputs
from tubecnn.cli.output import output_folder
from tubecnn.data.cache import shared_cache
from tubecnn.data.checks import NO_FOOTAGE, check_dataset
from tubecnn.data.datasets.custom import read_annotation_file
from tubecnn.data.problems import require_sound
from tubecnn.data.selection import select_classes
from tubecnn.data.tubes_json import read_tubes, write_tubes
from tubecnn.errors import UserError
from tubecnn.files import write_json
from tubecnn.reporting.summary import summary
from tubecnn.settings import MIN_SCORE, Evaluating
from tubecnn.structures import Annotations

log = logging.getLogger(__name__)

# In predictions, these are wrong detections rather than a wrong file.
DETECTORS_FAULTS = ("empty box", "box outside the picture", "tube past the end", "span past the end")


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    settings, folder = parse(Evaluating, config), output_folder("metrics.json", "report.html")
    if (settings.predictions is None) == (settings.checkpoint is None):
        raise UserError("Say what to score: either predictions=FILE or checkpoint=FILE.")
    if (settings.truth is None) != ("_target_" in config["dataset"]):
        raise UserError("Say what is true: either truth=FILE or dataset=NAME.")
    require_inputs(config)
    if settings.predictions:
        predictions, truth = _read_predictions(settings.predictions.expanduser()), _read_truth(config, settings)
    else:
        path = output_folder("predictions.json") / "predictions.json"
        truth = _read_truth(config, settings)
        from tubecnn.inference.testing import answer_for_dataset

        write_tubes(answer_for_dataset(settings, truth), path)
        predictions = read_tubes(path)
    from tubecnn.metrics.evaluation import evaluate
    from tubecnn.reporting.report import write_report

    evaluation = evaluate(predictions, truth, settings)
    facts = {name: getattr(settings, name) for name in ("predictions", "checkpoint", "truth")}
    facts |= {"dataset": config["dataset"].get("root"), "split": config["dataset"].get("split")}
    write_report(folder / "report.html", "Evaluation", facts, evaluation, {})
    write_json(folder / "metrics.json", evaluation.scores)
    log.info("%s\nResults are in %s; open report.html.", summary(evaluation.scores, len(truth.videos)), folder)


def _read_predictions(path: Path) -> Annotations:
    predictions = read_annotation_file(path, "split")
    scores = [tube.score for video in predictions.videos for tube in video.tubes]
    lowest = min((score or 0 for score in scores), default=0)
    scores += [span.score for video in predictions.videos for span in video.spans if span.label]
    if blank := scores.count(None):
        if blank < len(scores):
            raise UserError(f"{path} has no score for {blank} of its {len(scores)} detections. Give each a score.")
        log.warning("%s has no scores, so all its detections rank alike.", path)
    elif MIN_SCORE <= lowest < 1:
        log.warning(
            "Nothing in %s scores under %g, where `predict` cuts by default. mAP needs the weaker tubes too: "
            "predict with min_score=0, or evaluate checkpoint=.",
            path,
            MIN_SCORE,
        )
    found = [each for each in check_dataset(predictions, None).problems if each.error]
    problems = tuple(replace(each, error=each.kind not in DETECTORS_FAULTS) for each in found)
    if faults := [each for each in problems if not each.error]:
        log.warning(
            "%s is scored as it is, despite %s in %s: %s", path, faults[0].kind, faults[0].video, faults[0].detail
        )
    require_sound(replace(predictions, problems=tuple(each for each in problems if each.error)), str(path))
    return predictions


def _read_truth(config: Config, settings: Evaluating) -> Annotations:
    """The test videos, or all the videos of a file that marks none."""
    if settings.truth is None:
        truth = read_dataset(config)
    else:
        path = settings.truth.expanduser()
        truth = read_annotation_file(path, config["dataset"]["gaps"])
        truth = select_classes(truth, class_names(config["dataset"]["classes"]))
    marked, count = any(video.split for video in truth.videos), len(truth.videos)
    truth = truth.with_videos(truth.split("test") or [video for video in truth.videos if video.split is None])
    if not truth.videos:
        raise UserError(f'The truth has no {"test " * marked}videos. Mark those to be scored with the split "test".')
    if marked:
        log.info("Scoring %d test videos, of the truth's %d.", len(truth.videos), count)
    else:
        log.info("The truth marks no split, so all its videos are scored. For a run's test videos, use dataset=custom.")
    if settings.checkpoint:
        return require_sound(check_dataset(truth, shared_cache(settings.cache_gb)))
    if settings.truth is not None:  # as other evaluators do, take a file's boxes as they are
        errors = tuple(each for each in check_dataset(truth, None).problems if each.error)
        return require_sound(replace(truth, problems=errors), str(settings.truth))
    checked = check_dataset(truth, shared_cache(settings.cache_gb))
    return require_sound(
        replace(checked, problems=tuple(each for each in checked.problems if each.kind not in NO_FOOTAGE))
    )
