"""Action detection in video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tubecnn.data.video import read_video
    from tubecnn.inference.classifier import Classifier
    from tubecnn.inference.detector import Detector
    from tubecnn.models.c3d import C3D
    from tubecnn.structures import Tube

__all__ = ["C3D", "Classifier", "Detector", "Tube", "read_video"]

# Resolved on first use, so that the command line starts without torch.
_HOMES = {
    "C3D": "models.c3d",
    "Classifier": "inference.classifier",
    "Detector": "inference.detector",
    "Tube": "structures",
    "read_video": "data.video",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tubecnn' has no attribute {name!r}")
    return getattr(import_module(f"tubecnn.{_HOMES[name]}"), name)
