"""Lightning's Trainers for the stages of one run."""

import logging
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning.loggers import Logger
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import SIGTERMException

from tubecnn.cli.allocator import keep_freed_memory
from tubecnn.cli.config import Config, build, entries_of
from tubecnn.cli.loggers import open_loggers
from tubecnn.cli.run_folder import RunFolder
from tubecnn.errors import UserError
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.models.encoder import Encoder
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.ranks import rank, world_size
from tubecnn.settings import RunSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """What the Trainers of a run's stages share."""

    config: Config
    folder: RunFolder
    loggers: list[Logger]

    def callbacks(self) -> list[pl.Callback]:
        return [build(values, f"callbacks.{name}") for name, values in entries_of(self.config, "callbacks")]

    def trainer(self, *callbacks: pl.Callback, descends: bool = True, **options: Any) -> pl.Trainer:
        """A Trainer from the ``trainer`` and ``callbacks`` groups, with a stage's own additions.

        Args:
            descends: False for a module that takes no gradient steps. It works in full precision, as ``predict``
                does, and each rank takes its share of the videos on its own.
        """
        settings = dict(self.config["trainer"])
        if not descends:
            devices = settings["devices"]
            own = [devices[rank() % len(devices)]] if isinstance(devices, list) else 1
            settings.update(gradient_clip_val=None, accumulate_grad_batches=1, precision="32-true")
            settings.update(devices=own, num_nodes=1)
        if settings["precision"] == "auto":
            settings["precision"] = _precision(settings["accelerator"])
        if descends and settings["accelerator"] == "cuda" and not settings.get("deterministic"):
            settings.setdefault("benchmark", True)  # clips have one size, so cuDNN's search is paid once
        every = [*self.callbacks(), *callbacks]
        fixed = {
            "default_root_dir": self.folder.path,
            "logger": self.loggers,
            "callbacks": every,
            "strategy": DDPStrategy(find_unused_parameters=True) if descends and world_size() > 1 else "auto",
            "plugins": [LightningEnvironment()],  # SLURM's variables describe a sweep's job, not these ranks
            "use_distributed_sampler": False,
            "enable_checkpointing": any(isinstance(callback, pl.callbacks.Checkpoint) for callback in every),
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "num_sanity_val_steps": 0,
            **options,
        }
        if clash := {*fixed, "limit_val_batches", "limit_test_batches"} & set(settings):
            raise UserError(f"trainer.{min(clash)} cannot be set: the schedule, data and callbacks settings decide it.")
        try:
            return pl.Trainer(**settings, **fixed)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise UserError(f"Bad trainer setting: {error}") from error

    def starting_point(self, run: RunSettings) -> Encoder | TCNN | JDD:
        """The model that ``init`` names, or else a new encoder."""
        if run.init is None:
            return build(self.config["encoder"], "encoder")
        log.info("Starting from %s", run.init)
        return load_checkpoint(run.init)

    @property
    def device(self) -> torch.device:
        return self.trainer(descends=False).strategy.root_device


@contextmanager
def open_session(config: Config, folder: RunFolder, seed: int) -> Iterator[Session]:
    """Prepare the process for training, and keep the loggers open for the block."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)  # its banner would repeat for every stage
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", message=".*LeafSpec|.*`transfer_batch_to_device` in `LightningModule`")
    keep_freed_memory()
    pl.seed_everything(seed)
    resume = f"resume={shlex.quote(str(folder.path))}"
    with open_loggers(config, folder) as loggers:
        try:
            yield Session(config, folder, loggers)
        except SIGTERMException:  # would exit with 0
            sys.exit(f"Error: The run was terminated. Go on with {resume}.")
        except (KeyboardInterrupt, SystemExit) as error:  # Lightning turns the first into the second
            if not any(isinstance(each, KeyboardInterrupt) for each in (error, error.__context__)):
                raise
            log.warning("\nInterrupted. %s goes on from the last validation, if there was one.", resume)
            raise KeyboardInterrupt from None


def _precision(accelerator: str) -> str:
    if accelerator == "cpu" or not torch.cuda.is_available():
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
