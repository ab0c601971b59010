"""Keeping a stage resumable."""

from pathlib import Path

import pytorch_lightning as pl


class SaveLatest(pl.callbacks.Checkpoint):
    """Writes the Trainer's state to one file after every epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        # Lightning's own write goes through the temporary folder, which is not atomic across disks.
        scratch = self.path.with_suffix(".part")
        trainer.save_checkpoint(scratch, weights_only=False)
        if trainer.is_global_zero:
            scratch.replace(self.path)
        for logger in trainer.loggers:
            logger.save()  # rows that a resumed run will not log again
