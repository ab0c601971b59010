"""Telling a user without a GPU what they are in for."""

import logging
import time
from typing import Any

import pytorch_lightning as pl
from tqdm import tqdm

from tubecnn.tasks.stage import StageModule

log = logging.getLogger(__name__)

TIMED_SECONDS = 5
LONG_SECONDS = 2 * 3600


class Forecast(pl.Callback):
    """On a CPU, times the first stage's first steps and projects the whole run from them."""

    def __init__(self) -> None:
        self._since: tuple[float, int] | None = None
        self._said = False

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule, *_: Any, **__: Any) -> None:
        if self._said or not isinstance(pl_module, StageModule):
            return
        if pl_module.stage.first_step or pl_module.device.type != "cpu":
            return
        now, step = time.monotonic(), trainer.global_step
        self._since = self._since or (now, step)  # the first step pays for warming up
        if now - self._since[0] >= TIMED_SECONDS and step > self._since[1]:
            self._said = True
            with tqdm.external_write_mode():
                log.info(forecast((now - self._since[0]) / (step - self._since[1]), pl_module.stage.run_steps - step))


def forecast(step_seconds: float, steps: int) -> str:
    seconds = step_seconds * steps
    units = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
    name, length = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    message = (
        f"A step takes {step_seconds:.2g} s on this CPU, so the {steps:,} steps left will take roughly "
        f"{seconds / length:.0f} {name}, plus validation."
    )
    if seconds > LONG_SECONDS:
        message += " Use a GPU, or a recipe made for CPUs: experiment=fast (jhmdb_fast on J-HMDB), or jdd_fast for JDD."
    return message
