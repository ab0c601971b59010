"""What the stages of T-CNN's training have in common."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.samples import ClipSamples, TubeSamples
from tubecnn.inference.detector import Detector
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.tcnn import TCNN
from tubecnn.settings import Optimisation
from tubecnn.structures import Tube, VideoRecord

MOMENTUM = 0.9
DROP_AT, DROP_TO = 0.6, 0.1  # the paper's rate falls tenfold after 30k of 50k steps, or 60k of 100k


@dataclass(frozen=True)
class Stage:
    """One run of the optimiser over one head.

    Attributes:
        first_step: The steps taken by earlier stages, so that loggers get one axis.
        run_steps: The steps of all stages together.
    """

    name: str
    head: str
    optimisation: Optimisation
    tune_encoder: bool
    first_step: int
    run_steps: int
    seed: int


class StageModule(pl.LightningModule):
    """Trains one head of a network, and validates and tests on whole videos.

    Attributes:
        monitor: The validation metric that selects this stage's weights.
        scores: The metrics of the latest validation or test pass.
        predictions: The videos of the latest test pass.
    """

    monitor: str

    def __init__(self, network: TCNN, data: VideoDataModule, stage: Stage) -> None:
        super().__init__()
        self.network = network
        self.data = data
        self.stage = stage
        self.detector = Detector(network)
        self.scores: dict[str, float] = {}
        self.predictions: list[VideoRecord] = []

    @abstractmethod
    def samples(self) -> ClipSamples | TubeSamples:
        """What this stage trains on."""

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """The named terms of a batch's loss."""

    @abstractmethod
    def find_tubes(self, video: VideoRecord) -> list[Tube]:
        """This stage's answer for a video, best first."""

    @abstractmethod
    def scoreboard(self) -> Scoreboard:
        """The metrics that suit those answers."""

    def configure_optimizers(self) -> OptimizerLRScheduler:
        self.network.requires_grad_(False)
        self.network.heads[self.stage.head].requires_grad_(True)
        self.network.encoder.requires_grad_(self.stage.tune_encoder)
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        plan = self.stage.optimisation
        optimizer: torch.optim.Optimizer
        # Several times faster on a CPU; with mixed precision, Lightning could not clip a fused step.
        fused = self.device.type == "cpu" and self.trainer.precision == "32-true"
        options: dict[str, Any] = {"weight_decay": plan.weight_decay, "fused": fused or None}
        if plan.optimizer == "sgd":
            optimizer = torch.optim.SGD(parameters, plan.lr, MOMENTUM, **options)
        else:
            optimizer = torch.optim.AdamW(parameters, plan.lr, **options)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(step, plan))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        # Sampling and dropout then do not depend on whether the run was resumed.
        torch.manual_seed(self.stage.seed + self.global_step)

    def training_step(self, batch: Any) -> Tensor:
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        self.log("train/loss", loss, prog_bar=True)
        rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.log_dict({"train/lr": rate, "step": self._step(), **{f"train/{k}": v for k, v in terms.items()}})
        return loss

    def on_validation_epoch_start(self) -> None:
        self._board = self.scoreboard()

    def validation_step(self, video: VideoRecord) -> None:
        self._score(video)

    def on_validation_epoch_end(self) -> None:
        self._report("val")

    def on_test_epoch_start(self) -> None:
        self._board = self.scoreboard()
        self.predictions = []

    def test_step(self, video: VideoRecord) -> None:
        self.predictions.append(self._score(video))

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def _score(self, video: VideoRecord) -> VideoRecord:
        tubes = self.find_tubes(video)
        label = tubes[0].label if tubes and self._board.classified else None
        predicted = replace(video, tubes=tuple(tubes), label=label)
        self._board.update(predicted, video)
        # Tubes that were given are no prediction.
        return predicted if self._board.located else replace(predicted, tubes=())

    def _report(self, split: str) -> None:
        self.scores = {f"{split}/{name}": value for name, value in self._board.compute().items()}
        step = float(self.stage.run_steps) if split == "test" else self._step()
        self.log_dict({**self.scores, "step": step})

    def _step(self) -> float:
        """Lightning files a row under the logged value "step", if there is one."""
        return float(self.stage.first_step + self.global_step)


def rate_factor(step: int, plan: Optimisation) -> float:
    """The learning rate at ``step``, as a share of the peak."""
    progress = step / plan.steps
    if progress < plan.warmup:
        return min(1.0, (step + 1) / (plan.warmup * plan.steps))
    if plan.decay == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    return 1.0 if progress < DROP_AT else DROP_TO
