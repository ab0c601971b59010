"""The steps of a JDD run."""

import copy
import logging
from dataclasses import replace
from pathlib import Path

import pytorch_lightning as pl

from tubecnn.cli.results import Outcome
from tubecnn.cli.session import Session
from tubecnn.cli.stages import run_stages
from tubecnn.data.cache import shared_cache
from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.joint_samples import action_names
from tubecnn.data.splits import leave_out_subjects
from tubecnn.errors import UserError
from tubecnn.inference.answers import as_predictions
from tubecnn.inference.classifier import Classifier
from tubecnn.models.checkpoint import save_checkpoint
from tubecnn.models.clip_head import DENSE_LAYERS
from tubecnn.models.encoder import Encoder
from tubecnn.models.jdd import JDD
from tubecnn.ops.joints import mirror_order
from tubecnn.ranks import from_first
from tubecnn.settings import JddTraining, Optimisation, RunSettings
from tubecnn.structures import Annotations, VideoRecord
from tubecnn.tasks.jdd import JddModule
from tubecnn.tasks.jdd_heads import FinetuneModule, JointsModule
from tubecnn.tasks.stage import Stage, StageModule, sequence_stages

log = logging.getLogger(__name__)


def train_jdd(session: Session, annotations: Annotations, run: RunSettings, settings: JddTraining) -> Outcome:
    """Train, write the model, and answer for the test videos."""
    folder, start = session.folder, session.starting_point(run)
    encoder = start if isinstance(start, Encoder) else start.encoder
    if settings.model.finetune and encoder.frozen:
        remedy = "Add encoder.frozen=false" if run.init is None else "That of init= is frozen, so leave out init="
        raise UserError(f"model.finetune=true needs an encoder that is not frozen. {remedy}.")
    flips = {"model.flip": settings.model.flip}
    flips["schedule.joints.flip"] = settings.model.joints == "estimated" and settings.schedule.joints.flip
    if any(flips.values()) and mirror_order(annotations.joint_names) == list(range(len(annotations.joint_names))):
        off = " ".join(f"{name}=false" for name, on in flips.items() if on)
        raise UserError(
            f"Mirroring needs pairs of joints named like left_knee and right_knee. Rename them, or add {off}."
        )
    parent = start if isinstance(start, JDD) else None
    if parent is not None and "clip" in parent.heads:
        encoder.dense_layers = parent.clip_head.dense.hidden_layers()

    def fit(session: Session, videos: Annotations, name: str) -> tuple[JddModule, list[Stage]]:
        own = copy.deepcopy(encoder) if settings.model.finetune else encoder
        network = JDD(own, settings.descriptor, videos.classes, videos.joint_names)
        if settings.model.joints == "estimated":
            network.add_joint_head(parent)
        return _fit(session, network, videos, run, settings, folder.progress / name)

    predictions: list[VideoRecord] = []
    if settings.model.protocol == "subjects":
        unlogged = replace(session, loggers=[])
        for index, (subject, fold) in enumerate(leave_out_subjects(annotations)):
            log.info("Leaving out %s", subject)
            predictions += _test(unlogged, fit(unlogged, fold, f"fold_{index}")[0])
        log.info("Training the model to keep on every subject")
        everyone = tuple(replace(video, split="train") for video in annotations.videos)
        module, stages = fit(session, replace(annotations, videos=everyone), "all")
    else:
        module, stages = fit(session, annotations, "split")
        predictions = _test(session, module)
    from_first(lambda: save_checkpoint(module.network, folder.model))
    network, validation = module.network, module.cross_validation | module.scores
    return Outcome(as_predictions(network, predictions), validation, stages, Classifier(network).needs_joints)


def _fit(
    session: Session, network: JDD, annotations: Annotations, run: RunSettings, settings: JddTraining, progress: Path
) -> tuple[JddModule, list[Stage]]:
    model, reads_dense = settings.model, any(feature.kind in DENSE_LAYERS for feature in network.features)
    plans: list[tuple[str, str, Optimisation, bool]] = []
    if model.finetune or reads_dense:
        network.add_clip_head(len(action_names(annotations.split("train"))))
    if model.finetune:
        plans.append(("finetune", "clip", settings.schedule.finetune, True))
    if model.joints == "estimated":
        plans.append(("joints", "joints", settings.schedule.joints, False))
    stages = sequence_stages(plans, run)
    data = VideoDataModule(annotations, network.to(session.device).source(shared_cache(run.data.cache_gb)), run.data)
    if stages:
        data.fill_cache(flip=any(stage.optimisation.flip for stage in stages))

    def stage_module(stage: Stage, _: pl.Trainer) -> StageModule:
        return (JointsModule if stage.head == "joints" else FinetuneModule)(network, data, stage)

    run_stages(session, network, stages, stage_module, progress)
    if model.finetune and not reads_dense:
        del network.heads["clip"]

    module = JddModule(network, data, model, first_step=stages[-1].run_steps if stages else 0)
    trainer = session.trainer(max_epochs=1, limit_val_batches=0, descends=False)
    trainer.fit(module, data.records("train"))
    if annotations.split("val"):
        session.trainer(descends=False).validate(module, datamodule=data, verbose=False)
    return module, stages


def _test(session: Session, module: JddModule) -> list[VideoRecord]:
    session.trainer(descends=False).test(module, datamodule=module.data, verbose=False)
    return module.predictions
