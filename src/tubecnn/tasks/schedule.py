"""T-CNN's alternating schedule: TPN, recognition, TPN, recognition, over one encoder."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pytorch_lightning as pl
import torch
from tqdm import tqdm

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.files import write_atomically
from tubecnn.inference.detector import Detector
from tubecnn.models.tcnn import TCNN
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.settings import Optimisation, RecognitionTraining, ScheduleSettings, StageName
from tubecnn.structures import Tube
from tubecnn.tasks.recognition import RecognitionModule
from tubecnn.tasks.stage import Stage, StageModule
from tubecnn.tasks.tpn import TpnModule

log = logging.getLogger(__name__)

# Makes a stage's Trainer, which must keep its latest state in the given file.
TrainerFactory = Callable[[Stage, Path], pl.Trainer]


def plan_stages(names: Sequence[StageName], settings: ScheduleSettings, network: TCNN, seed: int) -> list[Stage]:
    """The stages to run. The last recognition stage leaves the encoder alone, so both heads fit it."""
    frozen = network.encoder.frozen
    if frozen:
        # The second round exists to reconcile the heads with an encoder that has moved.
        names = [name for name in names if name.endswith("_init")]
    plans: dict[str, Optimisation] = {"tpn_init": settings.tpn, "recognition_init": settings.recognition}
    for name, first, rate in (
        ("tpn_update", settings.tpn, settings.tpn_update_lr),
        ("recognition_final", settings.recognition, 1.0),
    ):
        steps = max(1, round(first.steps * settings.update_steps))
        plans[name] = first.model_copy(update={"steps": steps, "lr": first.lr * rate})
    starts = np.cumsum([0] + [plans[name].steps for name in names]).tolist()
    seeds = np.random.SeedSequence(seed).generate_state(len(names)).tolist()
    stages = []
    for index, name in enumerate(names):
        head = name.partition("_")[0]
        strands_tpn = head == "recognition" and "tpn" in network.heads and "tpn_update" not in names[index:]
        tune = not frozen and not strands_tpn
        stages.append(Stage(name, head, plans[name], tune, starts[index], starts[-1], seeds[index]))
    return stages


def run_stages(
    network: TCNN, data: VideoDataModule, stages: Sequence[Stage], make_trainer: TrainerFactory, folder: Path
) -> None:
    """Train, going on from whatever progress ``folder`` holds."""
    finished = folder / "finished.ckpt"
    done = 0
    if finished.exists():
        progress = read_tensor_file(finished, f"Delete {folder} to train from the start.")
        network.load_state_dict(progress["state"])
        done = progress["stages"]
    for index, stage in list(enumerate(stages))[done:]:
        plan = stage.optimisation
        encoder = "tuned" if stage.tune_encoder else "frozen"
        log.info(
            "Stage %d of %d: %s, %d steps, encoder %s",
            index + 1,
            len(stages),
            stage.name,
            plan.steps,
            encoder,
        )
        latest = folder / f"{stage.name}.ckpt"
        trainer = make_trainer(stage, latest)
        proposals = _propose(network, data, plan, trainer) if isinstance(plan, RecognitionTraining) else {}
        module = stage_module(network, data, stage, proposals)
        data.train_on(module.samples(), plan, stage.seed)
        network.train()
        trainer.fit(module, datamodule=data, ckpt_path=latest if latest.exists() else None, weights_only=True)
        with write_atomically(finished) as file:
            torch.save({"state": network.state_dict(), "stages": index + 1}, file)
        latest.unlink(missing_ok=True)


def stage_module(network: TCNN, data: VideoDataModule, stage: Stage, proposals: dict[str, list[Tube]]) -> StageModule:
    if stage.head == "tpn":
        return TpnModule(network, data, stage)
    return RecognitionModule(network, data, stage, proposals if "tpn" in network.heads else None)


def _propose(
    network: TCNN, data: VideoDataModule, plan: RecognitionTraining, trainer: pl.Trainer
) -> dict[str, list[Tube]]:
    """The TPN's tubes for the training and validation videos, if there is a TPN."""
    if "tpn" not in network.heads:
        return {}
    detector = Detector(network.to(trainer.strategy.root_device).eval())
    videos = data.annotations.split("train") + data.annotations.split("val")
    with trainer.precision_plugin.forward_context():
        return {
            video.id: detector.propose(
                data.source.stream(video), video.size, plan.proposals if video.split == "train" else 0
            )
            for video in tqdm(videos, "Linking proposals", unit="video", leave=False)
        }
