"""Opening and closing a run's loggers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pytorch_lightning.loggers import Logger, WandbLogger

from tubecnn.cli.config import Config, build, entries_of
from tubecnn.cli.run_folder import RunFolder
from tubecnn.errors import UserError
from tubecnn.ranks import rank


@contextmanager
def open_loggers(config: Config, folder: RunFolder) -> Iterator[list[Logger]]:
    """The first rank's. W&B's run ends with the block, marked as failed if that raised."""
    # W&B sends crash reports even when it is offline.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_CONSOLE", "off")
    loggers = [] if rank() else [_logger(name, values, folder) for name, values in entries_of(config, "logger")]
    for logger in loggers:
        try:
            logger.log_hyperparams({**config, "groups": folder.read_record()["groups"]})
        except Exception as error:  # each service has errors of its own for a bad setting or a missing login
            raise UserError(f"Cannot start {type(logger).__name__}: {error}\nFix that, or pass logger=csv.") from error
    exit_code = 1
    try:
        yield loggers
        exit_code = 0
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
