"""``tubecnn COMMAND key=value ...``"""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from tubecnn.cli.messages import explain

COMMANDS = {"train": "train a model, then test it"}
USAGE = "\n".join(
    ["usage: tubecnn COMMAND [key=value ...]", ""]
    + [f"  {name:10}{summary}" for name, summary in COMMANDS.items()]
    + ["", "`tubecnn COMMAND --help` lists a command's settings."]
)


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
    sys.argv = [f"tubecnn {command}"]
    for argument in arguments:
        # A resumed run writes where it did before.
        sys.argv += [argument, "output=${resume}"] if re.match("resume=(?!null$)", argument) else [argument]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise errors instead of printing them
    job = import_module(f"tubecnn.cli.{command}").job

    def stop_if_explained(error: Exception) -> None:
        if message := explain(error, command, arguments, configs):
            sys.exit(f"Error: {message}")

    def guarded_job(config: DictConfig) -> None:
        try:
            job(config)
        except Exception as error:
            # Hydra would add a line of its own, which helps only in a sweep, by naming the job.
            if HydraConfig.get().mode == RunMode.RUN:
                stop_if_explained(error)
            raise

    try:
        hydra.main(configs, command, version_base="1.3")(guarded_job)()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        stop_if_explained(error)
        raise
