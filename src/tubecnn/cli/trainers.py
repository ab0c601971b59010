"""Lightning's Trainers and loggers for one run."""

import ctypes
import logging
import os
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities.exceptions import SIGTERMException

from tubecnn.cli.config import Config, build
from tubecnn.cli.run_folder import RunFolder
from tubecnn.errors import UserError
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.models.encoder import Encoder
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.settings import RunSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Session:
    """What the Trainers of a run's stages share."""

    config: Config
    folder: RunFolder
    loggers: list[Logger]

    def trainer(self, *callbacks: pl.Callback, descends: bool = True, **options: Any) -> pl.Trainer:
        """A Trainer from the ``trainer`` and ``callbacks`` groups, with a stage's own additions.

        Args:
            descends: False for a module that takes no gradient steps, and solves in full precision.
        """
        settings = dict(self.config["trainer"])
        if not descends:
            settings.update(gradient_clip_val=None, accumulate_grad_batches=1, precision="32-true")
        if settings["precision"] == "auto":
            settings["precision"] = _precision(settings["accelerator"])
        configured = [build(values, f"callbacks.{name}") for name, values in _chosen(self.config, "callbacks")]
        fixed = {
            "default_root_dir": self.folder.path,
            "logger": self.loggers,
            "callbacks": [*configured, *callbacks],
            "enable_checkpointing": any(isinstance(c, pl.callbacks.Checkpoint) for c in (*configured, *callbacks)),
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "num_sanity_val_steps": 0,
            **options,
        }
        if clash := set(fixed) & set(settings):
            raise UserError(f"trainer.{min(clash)} cannot be set: the schedule and callbacks settings decide it.")
        try:
            trainer = pl.Trainer(**settings, **fixed)
        except (MisconfigurationException, TypeError, ValueError) as error:
            raise UserError(f"Bad trainer setting: {error}") from error
        if trainer.world_size > 1:
            raise UserError("A run uses one device. Set trainer.devices=1 and trainer.num_nodes=1.")
        return trainer

    def starting_point(self, run: RunSettings) -> Encoder | TCNN | JDD:
        """The model that ``init`` names, or else a new encoder."""
        if run.init is None:
            return build(self.config["encoder"], "encoder")
        log.info("Starting from %s", run.init)
        return load_checkpoint(run.init)

    @property
    def device(self) -> torch.device:
        return self.trainer().strategy.root_device


@contextmanager
def open_session(config: Config, folder: RunFolder, seed: int) -> Iterator[Session]:
    """Seed, and open the loggers; W&B's run ends with the block, marked as failed if that raised."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)  # its banner would repeat for every stage
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", message=".*LeafSpec|.*`transfer_batch_to_device` in `LightningModule`")
    # W&B sends crash reports even when it is offline.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_CONSOLE", "off")
    _keep_freed_memory()
    pl.seed_everything(seed)
    loggers = [build(values, f"logger.{name}") for name, values in _chosen(config, "logger")]
    for logger in loggers:
        try:
            logger.log_hyperparams(config)
        except Exception as error:  # each service has errors of its own for a bad setting or a missing login
            raise UserError(f"Cannot start {type(logger).__name__}: {error}\nFix that, or pass logger=csv.") from error
    exit_code = 1
    try:
        yield Session(config, folder, loggers)
        exit_code = 0
    except SIGTERMException:  # would exit with 0
        raise UserError(f"The run was terminated. Go on with resume={folder.path}.") from None
    finally:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                logger.experiment.finish(exit_code)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and faulting them in again takes a third of a CPU step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        for parameter in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def _chosen(config: Config, group: str) -> list[tuple[str, Config]]:
    """A group's entries, less those set to null."""
    return [(name, values) for name, values in (config.get(group) or {}).items() if values]


def _precision(accelerator: str) -> str:
    if accelerator == "cpu" or not torch.cuda.is_available():
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
