"""Finding a mistyped path before anything slow is imported or read."""

from pathlib import Path

from tubecnn.cli.config import Config, flatten
from tubecnn.errors import CHECKPOINT_REMEDY, UserError
from tubecnn.settings import is_address

REMEDIES = {
    "checkpoint": CHECKPOINT_REMEDY,
    "joints": "Pass COCO keypoints.",
    "model.joints": "It must be annotated, estimated or a path.",
    "encoder.weights": "Pass a Sports-1M file or address, or null to train from scratch.",
    "encoder.name": "Pass a model's name on the hub, or a folder that holds one.",
}


def require_inputs(config: Config) -> None:
    """For the files that would otherwise be opened only after torch has loaded."""
    settings = flatten(config)
    for key, remedy in REMEDIES.items():
        if settings.get(key) is None or (key.startswith("encoder.") and config.get("init")):  # init has its own
            continue
        value = str(settings[key])
        if _is_path(key, value) and not Path(value).expanduser().exists():
            raise UserError(f"There is no file or folder at {value}, which {key} names. {remedy}")


def _is_path(key: str, value: str) -> bool:
    if key == "model.joints":
        return value not in ("annotated", "estimated")
    if key == "encoder.name":  # owner/model could be either
        return value.startswith((".", "~")) or Path(value).is_absolute()
    return key != "encoder.weights" or not is_address(value)
