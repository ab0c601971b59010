"""Turning the exceptions that a user's mistake causes into one readable message."""

import difflib
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, InstantiationException, OverrideParseException
from hydra.initialize import initialize_config_dir, initialize_config_module
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tubecnn.cli.config import Config, flatten
from tubecnn.errors import UserError


def explain(error: BaseException, command: str, arguments: Sequence[str], configs: str) -> str | None:
    """The message for a user, or ``None`` if the error is a bug whose traceback should show."""
    if isinstance(error, UserError):
        # From a loader's worker, the message comes wrapped in that process's traceback.
        return str(error).rpartition("UserError: ")[2].rstrip()
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space on its disk."
    if isinstance(error, OverrideParseException):
        if "=" not in error.override:
            return f"{error.override!r} needs a key: every argument is key=value. Add --help to list the keys."
        return (
            f"Cannot parse {error.override!r}. Write settings as key=value, and quote a value with special "
            "characters twice: \"output='runs (old)'\"."
        )
    if isinstance(error, HydraException | OmegaConfBaseException) and not isinstance(error, InstantiationException):
        unknown = re.match(r"Could not override '(.+?)'", str(error))
        if unknown is None:
            return str(error).partition("Config search path")[0].strip()
        chosen = any(item.startswith(("dataset=", "truth=")) for item in arguments)
        if unknown[1] == "dataset.root" and command in ("train", "check", "evaluate") and not chosen:
            return "dataset.root needs the kind of dataset beside it: add dataset=custom for your own videos."
        near = difflib.get_close_matches(unknown[1], _known_keys(command, arguments, configs), n=3)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        scope = " for this dataset and model" if command == "train" else ""
        return f"There is no setting {unknown[1]!r}{scope}.{hint} Add --help to list them."
    return None


def _known_keys(command: str, arguments: Sequence[str], configs: str) -> list[str]:
    """The groups, and the settings under the groups that ``arguments`` choose."""
    GlobalHydra.instance().clear()
    package = configs.removeprefix("pkg://")
    initialize = initialize_config_dir if package == configs else initialize_config_module
    with initialize(package, version_base="1.3"):
        groups = list(GlobalHydra.instance().config_loader().list_groups(""))
        config = compose(command)
        with suppress(HydraException):
            config = compose(command, [item for item in arguments if item.partition("=")[0] in groups])
    return groups + list(flatten(cast(Config, OmegaConf.to_container(config))))
