"""The output folder of a command other than ``train``."""

from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from tubecnn.errors import UserError


def output_folder(*results: str) -> Path:
    """The folder that Hydra made, which must not hold any of ``results``: they may be a user's annotations."""
    folder = Path(HydraConfig.get().runtime.output_dir)
    if taken := [name for name in results if (folder / name).exists()]:
        raise UserError(f"{folder} already has {taken[0]}. Choose another output=, or delete it first.")
    return folder
