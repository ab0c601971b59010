"""``tubecnn COMMAND key=value ...``"""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from tubecnn.cli.arguments import for_hydra
from tubecnn.cli.job_names import register_job_names
from tubecnn.cli.messages import explain
from tubecnn.cli.sweep import SweepSummary
from tubecnn.errors import UserError

log = logging.getLogger(__name__)

COMMANDS = {
    "check": "count, validate and preview a dataset",
    "train": "train a model, then test it",
    "predict": "find actions in a video or a folder of videos",
    "evaluate": "score any system's tubes, or a checkpoint",
    "compare": "tabulate runs and sweeps",
    "dashboard": "save a dashboard to your Weights & Biases project",
}
USAGE = "\n".join(
    ["usage: tubecnn COMMAND [key=value ...]", ""]
    + [f"  {name:11}{summary}" for name, summary in COMMANDS.items()]
    + ["", "`tubecnn COMMAND --help` lists a command's settings."]
)

register_job_names()  # on import, since a launcher's workers do not call ``run``


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print(USAGE)
    elif command in COMMANDS:
        run(command, arguments)
    else:
        sys.exit(f"Error: there is no command {command!r}.\n{USAGE}")


def run(command: str, arguments: Sequence[str], configs: str = "pkg://tubecnn.conf") -> None:
    """Run a command under Hydra; a user's mistake ends it with one message and no traceback."""
    sys.argv = [f"tubecnn {command}", *for_hydra(arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise errors instead of printing them
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_MININTERVAL", "30")  # a file would keep every redrawing of a bar

    def job(config: DictConfig) -> float | None:
        return _guarded(config, command, arguments, configs)

    try:
        with SweepSummary.reporting():
            hydra.main(configs, command, version_base="1.3")(job)()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if message := explain(error, command, arguments, configs):
            sys.exit(f"Error: {message}")
        raise


def _guarded(config: DictConfig, command: str, arguments: Sequence[str], configs: str) -> float | None:
    try:
        return import_module(f"tubecnn.cli.{command}").job(config)
    except Exception as error:
        message = explain(error, command, arguments, configs)
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            # Hydra would show only the first failure, and only once all jobs have ended.
            log.error("Job failed: %s", message or repr(error), exc_info=message is None)
            raise UserError(message or repr(error)) from None
        if message:
            sys.exit(f"Error: {message}")
        raise
