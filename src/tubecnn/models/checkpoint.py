"""``model.ckpt``: a whole model as tensors and plain data."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from tubecnn.errors import CHECKPOINT_REMEDY, UserError
from tubecnn.files import write_atomically
from tubecnn.models.c3d import C3D
from tubecnn.models.clip_head import ClipHead
from tubecnn.models.encoder import Encoder
from tubecnn.models.hmm import HmmClassifier
from tubecnn.models.jdd import JDD
from tubecnn.models.svm import LinearSvm
from tubecnn.models.tcnn import TCNN
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.settings import DescriptorSettings, DetectorSettings, Habitat

FORMAT = "tubecnn.checkpoint/1"


def save_checkpoint(network: TCNN | JDD, path: Path) -> None:
    content: dict[str, Any] = {
        "format": FORMAT,
        "model": "tcnn" if isinstance(network, TCNN) else "jdd",
        "classes": list(network.classes),
        "settings": network.settings.model_dump(mode="json"),
        "encoder": {"kind": network.encoder.kind, **network.encoder.export()},
        "heads": {name: _state(head) for name, head in network.heads.items()},
        "notes": network.notes,
    }
    if isinstance(network, TCNN):
        content["habitat"] = network.habitat and network.habitat.model_dump(mode="json")
    else:
        content["joint_names"] = list(network.joint_names)
        content["classifiers"] = [_state(classifier) for classifier in network.classifiers]
        content["clip_head"] = network.clip_head.shape if "clip" in network.heads else None
    with write_atomically(path) as file:
        torch.save(content, file)


def load_checkpoint(path: Path) -> TCNN | JDD:
    """Rebuild the model on the CPU, with no network access and without running code from the file."""
    path = path / "model.ckpt" if path.is_dir() else path  # a run's folder
    content = read_tensor_file(path, CHECKPOINT_REMEDY)
    found = str(content.get("format"))
    if not found.startswith("tubecnn.checkpoint/"):
        raise UserError(f"{path} is not a tubecnn checkpoint. {CHECKPOINT_REMEDY}")
    if found != FORMAT:
        raise UserError(f"{path} has the format {found}, and this release reads {FORMAT}. Upgrade tubecnn.")
    try:
        network: TCNN | JDD = _tcnn(content) if content["model"] == "tcnn" else _jdd(content)
        for name, head in network.heads.items():
            head.load_state_dict(content["heads"][name])
        network.notes = dict(content["notes"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} is incomplete or was edited ({error!r}). {CHECKPOINT_REMEDY}") from error
    return network


def load_for_inference(path: str | Path, device: str | torch.device | None) -> TCNN | JDD:
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if device in (None, "auto") else str(device))
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"There is no {device}: torch sees {torch.cuda.device_count()} GPUs. Pass device=cpu.")
    return load_checkpoint(Path(path).expanduser()).to(device).eval()


def _state(module: nn.Module) -> dict[str, Tensor]:
    return {key: value.cpu() for key, value in module.state_dict().items()}


def _tcnn(content: dict[str, Any]) -> TCNN:
    settings = DetectorSettings(**content["settings"])
    network = TCNN(_encoder(content["encoder"]), settings, content["classes"], list(content["heads"]))
    network.habitat = content["habitat"] and Habitat(**content["habitat"])
    return network


def _jdd(content: dict[str, Any]) -> JDD:
    settings = DescriptorSettings(**content["settings"])
    network = JDD(_encoder(content["encoder"]), settings, content["classes"], content["joint_names"])
    if "joints" in content["heads"]:
        network.add_joint_head()
    if "clip" in content["heads"]:
        network.heads["clip"] = ClipHead(**content["clip_head"])
    kind = LinearSvm if settings.classifier == "svm" else HmmClassifier
    network.classifiers.extend(kind(**state) for state in content["classifiers"])
    return network


def _encoder(data: dict[str, Any]) -> Encoder:
    if data["kind"] == C3D.kind:
        return C3D.restore(data)
    from tubecnn.models.hub import HubEncoder  # transformers takes seconds to import

    if data["kind"] != HubEncoder.kind:
        raise ValueError(f"unknown encoder {data['kind']}")
    return HubEncoder.restore(data)
