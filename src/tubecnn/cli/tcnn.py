"""The steps of a T-CNN run."""

import logging
from dataclasses import replace
from pathlib import Path

import pytorch_lightning as pl

from tubecnn.callbacks.save_latest import SaveLatest
from tubecnn.cli.config import build
from tubecnn.cli.trainers import Session
from tubecnn.data.tubes_json import write_tubes
from tubecnn.models.checkpoint import load_checkpoint, save_checkpoint
from tubecnn.settings import DetectorSettings, RunSettings, TcnnTraining
from tubecnn.structures import PROPOSAL, Annotations
from tubecnn.tasks.assembly import new_data, new_network
from tubecnn.tasks.schedule import plan_stages, run_stages, stage_module
from tubecnn.tasks.stage import Stage

log = logging.getLogger(__name__)


def train_tcnn(
    session: Session,
    annotations: Annotations,
    run: RunSettings,
    detector: DetectorSettings,
    training: TcnnTraining,
) -> dict[str, float]:
    """Train and test; write the model and its predictions, and return the test metrics."""
    folder, device = session.folder, session.device
    if run.init is None:
        start = build(session.config["encoder"], "encoder")
    else:
        log.info("The encoder and the heads start from %s", run.init)
        start = load_checkpoint(run.init)
    network = new_network(start, detector, annotations, training.model.stages).to(device)
    stages = plan_stages(training.model.stages, training.schedule, network, run.seed)
    data = new_data(annotations, network.encoder, detector.clip, run.data)
    data.fill_cache(flip=any(stage.optimisation.flip for stage in stages))

    def stage_trainer(stage: Stage, latest: Path) -> pl.Trainer:
        return session.trainer(
            SaveLatest(latest),
            max_steps=stage.optimisation.steps,
            max_epochs=-1,
            reload_dataloaders_every_n_epochs=1,
            limit_val_batches=None if annotations.split("val") else 0,
        )

    run_stages(network, data, stages, stage_trainer, folder.progress)
    save_checkpoint(network, folder.model)

    module = stage_module(network, data, stages[-1], proposals={})
    session.trainer().test(module, datamodule=data, verbose=False)
    classes = annotations.classes if stages[-1].head == "recognition" else (PROPOSAL,)
    write_tubes(replace(annotations, classes=classes, videos=tuple(module.predictions)), folder.predictions)
    return module.scores
