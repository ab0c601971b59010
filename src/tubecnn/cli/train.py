"""``tubecnn train``: claims a folder, checks the config and the dataset, then hands over to the model's procedure."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from tubecnn.cli.config import Config, parse, resolved
from tubecnn.cli.datasets import read_for_training
from tubecnn.cli.inputs import require_inputs
from tubecnn.cli.nodes import node_rank
from tubecnn.cli.run_folder import MAIN_VALIDATION, RunFolder
from tubecnn.data.preparation import for_jdd, for_tcnn
from tubecnn.errors import UserError
from tubecnn.settings import DetectorSettings, JddTraining, RunSettings, TcnnTraining

if TYPE_CHECKING:
    from tubecnn.cli.results import Procedure

log = logging.getLogger(__name__)


def job(composed: DictConfig) -> float | None:
    """Returns the objective of a search, if there is one."""
    hydra = HydraConfig.get()
    folder = RunFolder(Path(hydra.runtime.output_dir))
    sweep = Path(str(hydra.sweep.dir)).resolve().name if hydra.mode == RunMode.MULTIRUN else None
    if composed.resume is None:
        config = {**resolved(composed), "output": str(folder.path)}
    elif Path(str(composed.resume)).resolve() != folder.path.resolve():
        raise UserError("A resumed run stays in its own folder. Leave out output= and --multirun.")
    else:
        config = folder.to_resume(hydra.overrides.task)
    run = parse(RunSettings, config)
    if node_rank(config, in_sweep=sweep is not None):
        train(config, run, folder)  # the first node keeps the folder
        return None
    with folder.locked(wait=sweep is not None):  # a search may try the same values twice at once
        if composed.resume is None and not (sweep and folder.holds(config)):
            groups = {key: value for key, value in hydra.runtime.choices.items() if value and "/" not in key}
            folder.start(config, groups, sweep)
        elif not folder.metrics.exists():
            folder.note_resumption()
        if folder.metrics.exists():
            log.info("Skipping %s, which has finished.", folder.path)
        else:
            train(config, run, folder)
    return _objective(folder.read_metrics(), run.objective)


def train(config: Config, run: RunSettings, folder: RunFolder) -> None:
    require_inputs(config)
    procedure: Procedure
    # The imports come late, so that mistakes up to there are reported without waiting for torch.
    if config["model"]["name"] == "jdd":
        jdd = parse(JddTraining, config)
        annotations = for_jdd(read_for_training(config), jdd.model, run.data)
        from tubecnn.cli.jdd import train_jdd

        procedure = partial(train_jdd, settings=jdd)
    else:
        detector, training = parse(DetectorSettings, config), parse(TcnnTraining, config)
        annotations, stages = for_tcnn(read_for_training(config), training.model.stages, run.data)
        from tubecnn.cli.tcnn import train_tcnn

        procedure = partial(train_tcnn, detector=detector, names=stages, schedule=training.schedule)
    cross_validated = config["model"]["name"] == "jdd" and run.objective in ("auto", "val/cv_accuracy")
    if run.objective and not cross_validated and not annotations.split("val"):
        raise UserError(
            f"objective={run.objective} needs validation videos, and there are none. Raise data.validation."
        )
    from tubecnn.cli.processes import run_on_devices
    from tubecnn.cli.results import train_and_report

    run_on_devices(config, partial(train_and_report, procedure, annotations, run, folder))


def _objective(metrics: dict[str, float], name: str | None) -> float | None:
    if name == "auto":
        name = next((each for each in MAIN_VALIDATION if each in metrics), name)
    if name is not None and name not in metrics:
        known = ", ".join(key for key in metrics if key.startswith("val/"))
        raise UserError(f"objective={name} is not among this model's validation metrics: {known}.")
    return None if name is None else metrics[name]
