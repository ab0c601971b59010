"""Lightning's Trainers and loggers for one run."""

import ctypes
import logging
import os
import platform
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
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import SIGTERMException

from tubecnn.cli.config import Config, build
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
        return [build(values, f"callbacks.{name}") for name, values in _chosen(self.config, "callbacks")]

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
    loggers = [] if rank() else [_logger(name, values, folder) for name, values in _chosen(config, "logger")]
    for logger in loggers:
        try:
            logger.log_hyperparams({**config, "groups": folder.read_record()["groups"]})
        except Exception as error:  # each service has errors of its own for a bad setting or a missing login
            raise UserError(f"Cannot start {type(logger).__name__}: {error}\nFix that, or pass logger=csv.") from error
    exit_code = 1
    try:
        yield Session(config, folder, loggers)
        exit_code = 0
    except SIGTERMException:  # would exit with 0
        sys.exit(f"Error: The run was terminated. Go on with resume={folder.path}.")
    finally:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                logger.experiment.finish(exit_code)


def _logger(name: str, values: Config, folder: RunFolder) -> Logger:
    values = {**values, "save_dir": str(folder.path)} if "save_dir" in values else values  # a run may have been moved
    if values["_target_"].endswith("WandbLogger"):
        import wandb

        wandb.setup()  # applies WANDB_SILENT before it can object to an argument that Lightning passes
        record = folder.read_record()
        defaults = {"id": record["id"], "name": folder.path.name, "group": record["sweep"]}
        values = {**values, **{key: values.get(key) or default for key, default in defaults.items()}}
    return build(values, f"logger.{name}")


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
