"""Model selection."""

import logging
from typing import Any

import pytorch_lightning as pl
from torch import Tensor

from tubecnn.tasks.task import TaskModule

log = logging.getLogger(__name__)


class KeepBest(pl.Callback):
    """Ends a stage on the weights that did best on the validation videos; the later ones win a tie."""

    def __init__(self) -> None:
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] = {}

    def on_validation_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        assert isinstance(pl_module, TaskModule)
        score = pl_module.scores.get(pl_module.monitor)
        if score is not None and score >= self.scores.get(pl_module.monitor, 0):
            self.scores = pl_module.scores
            fixed = {name for name, value in pl_module.named_parameters() if not value.requires_grad}
            state = pl_module.state_dict()
            self.weights = {name: state[name].to("cpu", copy=True) for name in state if name not in fixed}

    def on_fit_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        assert isinstance(pl_module, TaskModule)
        if self.weights:
            pl_module.scores = self.scores
            pl_module.load_state_dict(self.weights, strict=False)
            log.info("Kept the weights with %s = %.3f", pl_module.monitor, self.scores[pl_module.monitor])

    def state_dict(self) -> dict[str, Any]:
        return {"scores": self.scores, "weights": self.weights}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.scores, self.weights = state_dict["scores"], state_dict["weights"]
