"""What all the LightningModules share: answering for whole videos, and scoring the answers."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from tubecnn.data.datamodule import Records, VideoDataModule
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.ranks import gather
from tubecnn.structures import VideoRecord

READ_EVERY = 20  # steps between looks at the loss, each of which waits for the GPU


class TaskModule(pl.LightningModule):
    """Validates and tests one video at a time. Every rank gets all the answers, and so the same scores.

    Attributes:
        title: What progress bars call its training.
        monitor: The validation metric that selects its weights.
        scores: The metrics of the latest validation.
        predictions: The answers of the latest test pass, from all ranks.
    """

    title: str
    monitor: str

    def __init__(self, data: VideoDataModule) -> None:
        super().__init__()
        self.data = data
        self.scores: dict[str, float] = {}
        self.predictions: list[VideoRecord] = []

    @abstractmethod
    def answer(self, video: VideoRecord) -> VideoRecord:
        """The video with what the model finds in place of the truth."""

    @abstractmethod
    def scoreboard(self) -> Scoreboard:
        """The metrics that suit those answers."""

    @abstractmethod
    def run_step(self) -> int:
        """Where the run is on the one step axis of all its stages."""

    def log_row(self, values: Mapping[str, float | Tensor]) -> None:
        # Lightning files a row under the logged value "step", if there is one.
        row = {**values, "step": float(self.run_step())}
        # Lightning would copy each number to the GPU, which waits for the step; filling does not.
        self.log_dict(
            {k: v if isinstance(v, Tensor) else torch.full((), float(v), device=self.device) for k, v in row.items()}
        )

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if isinstance(batch, Records):
            return batch
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def on_validation_epoch_start(self) -> None:
        self.predictions = []

    def validation_step(self, batch: Records) -> None:
        self.predictions += map(self.answer, batch.videos)

    def on_validation_epoch_end(self) -> None:
        board = self.scoreboard()
        for pair in zip(gather(self.predictions), self.data.annotations.split("val"), strict=True):
            board.update(*pair)
        self.scores = {f"val/{name}": value for name, value in board.compute().items() if "/" not in name}
        self.log_row(self.scores)

    def on_test_epoch_start(self) -> None:
        self.predictions = []

    def test_step(self, batch: Records) -> None:
        self.predictions += map(self.answer, batch.videos)

    def on_test_epoch_end(self) -> None:
        self.predictions = gather(self.predictions)
