"""Progress on the terminal."""

import logging
from typing import Any

import pytorch_lightning as pl
from tqdm import tqdm

from tubecnn.tasks.task import READ_EVERY, TaskModule

log = logging.getLogger(__name__)


class Progress(pl.Callback):
    """One bar for a whole stage, where Lightning's would restart at every validation."""

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        assert isinstance(pl_module, TaskModule)
        total = trainer.max_steps if trainer.max_steps > 0 else trainer.num_training_batches
        self._steps = tqdm(desc=pl_module.title, total=total, initial=trainer.global_step, unit="step", leave=False)

    def on_train_batch_end(
        self, trainer: pl.Trainer, pl_module: pl.LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        self._steps.update()
        if outputs and (pl_module.device.type == "cpu" or trainer.global_step % READ_EVERY == 0):
            self._steps.set_postfix(loss=f"{outputs['loss'].item():.3f}", refresh=False)

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._steps.clear()  # the module may have something to say

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._steps.close()

    def on_validation_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._videos = tqdm(desc="Validating", total=sum(trainer.num_val_batches), unit="video", leave=False)

    def on_test_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        self._videos = tqdm(desc="Testing", total=sum(trainer.num_test_batches), unit="video", leave=False)

    def on_validation_batch_end(self, *_: Any, **__: Any) -> None:
        self._videos.update()

    def on_test_batch_end(self, *_: Any, **__: Any) -> None:
        self._videos.update()

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        assert isinstance(pl_module, TaskModule)
        self._videos.close()
        if pl_module.monitor in pl_module.scores:
            with tqdm.external_write_mode():
                log.info(
                    "  step %d: %s = %.3f",
                    trainer.global_step,
                    pl_module.monitor,
                    pl_module.scores[pl_module.monitor],
                )

    def on_test_end(self, *_: Any, **__: Any) -> None:
        self._videos.close()
