"""What the commands share about their output folder and their last words."""

import logging
from collections.abc import Mapping
from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from tubecnn.errors import UserError

log = logging.getLogger(__name__)


def output_folder(*results: str) -> Path:
    """The folder that Hydra made, which must not hold any of ``results``: they may be a user's annotations."""
    folder = Path(HydraConfig.get().runtime.output_dir)
    if taken := [name for name in results if (folder / name).exists()]:
        raise UserError(f"{folder} already has {taken[0]}. Choose another output=, or delete it first.")
    return folder


def log_scores(scores: Mapping[str, float], folder: Path) -> None:
    lines = [
        f"{name:32} {value:.3f}" for name, value in scores.items() if name.startswith("test/") and name.count("/") == 1
    ]
    protocol = [name.replace("/", ": ") for name in scores if name.startswith("protocol/")]
    log.info("\n".join([*protocol, *lines, f"Results are in {folder}; open report.html."]))
