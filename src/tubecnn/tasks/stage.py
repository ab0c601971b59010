"""A stage of gradient descent on one head of a network."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.samples import Samples
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.ranks import rank
from tubecnn.settings import Optimisation, RunSettings
from tubecnn.tasks.task import TaskModule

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


def sequence_stages(plans: Sequence[tuple[str, str, Optimisation, bool]], run: RunSettings) -> list[Stage]:
    """Put ``(name, head, optimisation, tune_encoder)`` on one step axis, each with a seed of its own."""
    stages = []
    counts = [min(plan.steps, run.max_steps or plan.steps) for _, _, plan, _ in plans]
    seeds = np.random.SeedSequence(run.seed).generate_state(len(plans)).tolist()
    for index, (name, head, plan, tune) in enumerate(plans):
        if counts[index] < plan.steps:
            plan = plan.model_copy(update={"steps": counts[index], "validations": 1})
        stages.append(Stage(name, head, plan, tune, sum(counts[:index]), sum(counts), seeds[index]))
    return stages


class StageModule(TaskModule):
    """Trains one head of a network, and the encoder if the stage says so."""

    def __init__(self, network: TCNN | JDD, data: VideoDataModule, stage: Stage) -> None:
        super().__init__(data)
        self.network = network
        self.stage = stage
        self.title = stage.name

    @abstractmethod
    def samples(self) -> Samples:
        """What this stage trains on."""

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """The named terms of a batch's loss."""

    def run_step(self) -> int:
        return self.stage.first_step + self.global_step

    def setup(self, stage: str) -> None:
        # DDP looks for the weights to synchronise before the optimiser is made.
        self.network.requires_grad_(False)
        self.network.heads[self.stage.head].requires_grad_(True)
        self.network.encoder.requires_grad_(self.stage.tune_encoder)

    def configure_optimizers(self) -> OptimizerLRScheduler:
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
        torch.manual_seed(self.stage.seed + self.global_step + (rank() << 32))

    def training_step(self, batch: Any) -> Tensor:
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        self.log_row({f"train/{name}": value for name, value in {**terms, "loss": loss, "lr": rate}.items()})
        return loss


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Zero if the mask is empty."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


def rate_factor(step: int, plan: Optimisation) -> float:
    """The learning rate at ``step``, as a share of the peak."""
    progress = step / plan.steps
    if progress < plan.warmup:
        return min(1.0, (step + 1) / (plan.warmup * plan.steps))
    if plan.decay == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    return DROP_TO if plan.decay == "step" and progress >= DROP_AT else 1.0
