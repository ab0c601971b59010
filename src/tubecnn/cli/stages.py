"""Running stages of gradient descent so that a killed run can go on."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pytorch_lightning as pl
import torch

from tubecnn.callbacks.save_latest import SaveLatest
from tubecnn.cli.session import Session
from tubecnn.files import write_atomically
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.ranks import from_first
from tubecnn.tasks.stage import Stage, StageModule

log = logging.getLogger(__name__)

AIMS = {"tpn": "find actors", "recognition": "name actions", "clip": "classify clips", "joints": "find joints"}


def run_stages(
    session: Session,
    network: TCNN | JDD,
    stages: Sequence[Stage],
    make_module: Callable[[Stage, pl.Trainer], StageModule],
    folder: Path,
) -> dict[str, float]:
    """Train, going on from whatever progress ``folder`` holds; return the last stage's validation scores."""
    finished = folder / "finished.ckpt"
    done, scores = 0, {}
    if finished.exists():
        progress = read_tensor_file(finished, f"Delete {folder} to train from the start.")
        network.load_state_dict(progress["state"])
        done, scores, network.notes = progress["stages"], progress["scores"], progress["notes"]
    for number, stage in enumerate(stages[done:], start=done + 1):
        steps, encoder = stage.optimisation.steps, "tuned" if stage.tune_encoder else "frozen"
        title = f"Stage {number} of {len(stages)}: learning to {AIMS[stage.head]}"
        log.info("%s (%s, %d steps, encoder %s)", title, stage.name, steps, encoder)
        latest = folder / f"{stage.name}.ckpt"
        trainer = session.trainer(
            SaveLatest(latest), max_steps=steps, max_epochs=-1, reload_dataloaders_every_n_epochs=1
        )
        module = make_module(stage, trainer)
        trainer.limit_val_batches = 1.0 if module.data.annotations.split("val") else 0
        module.data.train_on(module.samples(), stage.optimisation, stage.seed)
        network.train()
        trainer.fit(module, datamodule=module.data, ckpt_path=latest if latest.exists() else None, weights_only=True)
        # Each rank has updated its running statistics since DDP last synchronised them.
        network.load_state_dict(
            from_first(lambda: {k: v.cpu() for k, v in network.heads.named_buffers("heads")}), False
        )
        scores = module.scores
        progress = {"state": network.state_dict(), "stages": number, "scores": scores, "notes": network.notes}
        from_first(partial(_close_stage, progress, finished, latest))
    return scores


def _close_stage(progress: dict[str, object], finished: Path, latest: Path) -> None:
    with write_atomically(finished) as file:
        torch.save(progress, file)
    latest.unlink(missing_ok=True)
