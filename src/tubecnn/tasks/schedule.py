"""T-CNN's alternating schedule: TPN, recognition, TPN, recognition, over one encoder."""

from collections.abc import Sequence
from typing import get_args

import pytorch_lightning as pl
from tqdm import tqdm

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.inference.detector import Detector
from tubecnn.models.tcnn import TCNN
from tubecnn.ranks import gather, own_share
from tubecnn.settings import Optimisation, RecognitionTraining, RunSettings, ScheduleSettings, StageName
from tubecnn.structures import Tube
from tubecnn.tasks.recognition import RecognitionModule
from tubecnn.tasks.stage import Stage, StageModule, sequence_stages
from tubecnn.tasks.tpn import TpnModule


def plan_stages(
    names: Sequence[StageName], settings: ScheduleSettings, network: TCNN, run: RunSettings, mining: bool = False
) -> list[Stage]:
    """The stages to run. The last recognition stage leaves the encoder alone, so both heads fit it."""
    frozen = network.encoder.frozen
    if mining and "tpn_init" in names:
        # Mined negatives are learnt in the second round.
        names = get_args(StageName) if "recognition_init" in names else ["tpn_init", "tpn_update"]
    elif frozen:
        # Otherwise that round only reconciles the heads with an encoder that has moved.
        names = [name for name in names if name.endswith("_init")]
    plans: dict[str, Optimisation] = {"tpn_init": settings.tpn, "recognition_init": settings.recognition}
    for name, first, rate in (
        ("tpn_update", settings.tpn, settings.tpn_update_lr),
        ("recognition_final", settings.recognition, 1.0),
    ):
        steps = max(1, round(first.steps * settings.update_steps))
        plans[name] = first.model_copy(update={"steps": steps, "lr": first.lr * rate})
    stages = []
    for index, name in enumerate(names):
        head = name.partition("_")[0]
        strands_tpn = head == "recognition" and "tpn" in network.heads and "tpn_update" not in names[index:]
        stages.append((name, head, plans[name], not frozen and not strands_tpn))
    return sequence_stages(stages, run)


def stage_module(network: TCNN, data: VideoDataModule, stage: Stage, trainer: pl.Trainer | None = None) -> StageModule:
    """The module that ``trainer`` will fit, or with ``None`` one for testing."""
    plan = stage.optimisation
    if not isinstance(plan, RecognitionTraining):
        return TpnModule(network, data, stage)
    if "tpn" not in network.heads:
        return RecognitionModule(network, data, stage, None)
    return RecognitionModule(network, data, stage, _propose(network, data, plan, trainer) if trainer else {})


def _propose(
    network: TCNN, data: VideoDataModule, plan: RecognitionTraining, trainer: pl.Trainer
) -> dict[str, list[Tube]]:
    """The TPN's tubes for the training and validation videos."""
    detector = Detector(network.to(trainer.strategy.root_device).eval())
    videos = data.annotations.split("train") + data.annotations.split("val")
    with trainer.precision_plugin.forward_context():
        found = [
            detector.propose(data.source.stream(video), video.size, plan.proposals if video.split == "train" else 0)
            for video in tqdm(own_share(videos), "Linking proposals", unit="video", leave=False)
        ]
    return {video.id: tubes for video, tubes in zip(videos, gather(found), strict=True)}
