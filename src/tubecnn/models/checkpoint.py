"""``model.ckpt``: a whole model as tensors and plain data."""

from pathlib import Path
from typing import Any

import torch

from tubecnn.errors import UserError
from tubecnn.files import write_atomically
from tubecnn.models.c3d import C3D
from tubecnn.models.encoder import Encoder
from tubecnn.models.tcnn import TCNN
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.settings import DetectorSettings

FORMAT = "tubecnn.checkpoint/1"
REMEDY = "Pass the model.ckpt that `tubecnn train` wrote."


def save_checkpoint(network: TCNN, path: Path) -> None:
    content = {
        "format": FORMAT,
        "model": "tcnn",
        "classes": list(network.classes),
        "settings": network.settings.model_dump(mode="json"),
        "encoder": {"kind": network.encoder.kind, **network.encoder.export()},
        "heads": {
            name: {key: value.cpu() for key, value in head.state_dict().items()} for name, head in network.heads.items()
        },
    }
    with write_atomically(path) as file:
        torch.save(content, file)


def load_checkpoint(path: Path) -> TCNN:
    """Rebuild the model on the CPU, with no network access and without running code from the file."""
    content = read_tensor_file(path, REMEDY)
    found = str(content.get("format"))
    if not found.startswith("tubecnn.checkpoint/"):
        raise UserError(f"{path} is not a tubecnn checkpoint. {REMEDY}")
    if found != FORMAT:
        raise UserError(f"{path} has the format {found}, and this release reads {FORMAT}. Upgrade tubecnn.")
    try:
        settings = DetectorSettings(**content["settings"])
        network = TCNN(_restore_encoder(content["encoder"]), settings, content["classes"], list(content["heads"]))
        for name, head in network.heads.items():
            head.load_state_dict(content["heads"][name])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} is incomplete or was edited ({error!r}). {REMEDY}") from error
    return network


def _restore_encoder(data: dict[str, Any]) -> Encoder:
    if data["kind"] == C3D.kind:
        return C3D.restore(data)
    from tubecnn.models.hub import HubEncoder  # transformers takes seconds to import

    if data["kind"] != HubEncoder.kind:
        raise ValueError(f"unknown encoder {data['kind']}")
    return HubEncoder.restore(data)
