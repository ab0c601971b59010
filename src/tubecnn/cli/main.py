"""``tubecnn COMMAND key=value ...``"""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import hydra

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
    try:
        hydra.main(configs, command, version_base="1.3")(job)()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = explain(error, command, arguments, configs)
        if message is None:
            raise
        sys.exit(f"Error: {message}")
