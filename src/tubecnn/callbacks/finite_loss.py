"""Stopping a run that has diverged."""

from typing import Any

import pytorch_lightning as pl

from tubecnn.errors import UserError
from tubecnn.tasks.stage import StageModule
from tubecnn.tasks.task import READ_EVERY


class FiniteLoss(pl.Callback):
    """Looks at the loss now and then, and before every validation."""

    def __init__(self, every: int = READ_EVERY) -> None:
        self.every = every

    def on_train_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        if not isinstance(pl_module, StageModule):
            return
        due = trainer.global_step % self.every == 0 or trainer.is_last_batch or trainer.global_step == trainer.max_steps
        if due and not outputs["loss"].isfinite():
            stage = pl_module.stage
            raise UserError(
                f"The loss is {outputs['loss'].item()} at step {trainer.global_step} of {stage.name}: training "
                f"has diverged. Lower its lr under schedule, which gave a rate of {stage.optimisation.lr:g}."
            )
