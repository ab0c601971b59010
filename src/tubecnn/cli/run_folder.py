"""The folder that a training run writes."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from omegaconf import OmegaConf

from tubecnn.cli.config import Config
from tubecnn.errors import UserError
from tubecnn.files import write_atomically


class RunFolder:
    """A run is finished once it has ``metrics.json``, which is written last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.model = path / "model.ckpt"
        self.predictions = path / "predictions.json"
        self.metrics = path / "metrics.json"
        self.progress = path / "progress"

    def start(self, config: Config) -> None:
        """Claim the folder for a new run."""
        if self.metrics.exists():
            raise UserError(f"{self.path} holds a finished run. Choose another output=, or delete it first.")
        if self.model.exists() or self.predictions.exists() or any(self.progress.rglob("*.ckpt")):
            raise UserError(
                f"{self.path} holds an unfinished run. Go on with resume={self.path}, or choose another output=."
            )
        with write_atomically(self.config) as file:
            file.write(OmegaConf.to_yaml(config).encode())

    def resume(self, overrides: Sequence[str]) -> Config:
        """The config that the run was started with."""
        if others := [item for item in overrides if not item.startswith(("resume=", "output="))]:
            raise UserError(f"resume= goes on with the settings in {self.config}. Leave out {others[0]}.")
        if not self.config.is_file():
            raise UserError(f"There is no run to resume in {self.path}: it has no {self.config.name}.")
        if self.metrics.exists():
            raise UserError(f"The run in {self.path} has finished. To train it further, pass init={self.model}.")
        return cast(Config, OmegaConf.to_container(OmegaConf.load(self.config)))

    def finish(self, metrics: dict[str, float]) -> None:
        with write_atomically(self.metrics) as file:
            file.write(json.dumps(metrics, indent=2).encode() + b"\n")
        shutil.rmtree(self.progress, ignore_errors=True)
