"""Running stages of gradient descent so that a killed run can go on."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import pytorch_lightning as pl
import torch
from torch import nn

from tubecnn.callbacks.save_latest import SaveLatest
from tubecnn.cli.trainers import Session
from tubecnn.files import write_atomically
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.tasks.stage import Stage, StageModule

log = logging.getLogger(__name__)


def run_stages(
    session: Session,
    network: nn.Module,
    stages: Sequence[Stage],
    make_module: Callable[[Stage, pl.Trainer], StageModule],
    folder: Path,
    validate: bool,
) -> None:
    """Train, going on from whatever progress ``folder`` holds."""
    finished = folder / "finished.ckpt"
    done = 0
    if finished.exists():
        progress = read_tensor_file(finished, f"Delete {folder} to train from the start.")
        network.load_state_dict(progress["state"])
        done = progress["stages"]
    for number, stage in enumerate(stages[done:], start=done + 1):
        steps, encoder = stage.optimisation.steps, "tuned" if stage.tune_encoder else "frozen"
        log.info("Stage %d of %d: %s, %d steps, encoder %s", number, len(stages), stage.name, steps, encoder)
        latest = folder / f"{stage.name}.ckpt"
        trainer = session.trainer(
            SaveLatest(latest),
            max_steps=steps,
            max_epochs=-1,
            reload_dataloaders_every_n_epochs=1,
            limit_val_batches=None if validate else 0,
        )
        module = make_module(stage, trainer)
        module.data.train_on(module.samples(), stage.optimisation, stage.seed)
        network.train()
        trainer.fit(module, datamodule=module.data, ckpt_path=latest if latest.exists() else None, weights_only=True)
        with write_atomically(finished) as file:
            torch.save({"state": network.state_dict(), "stages": number}, file)
        latest.unlink(missing_ok=True)
