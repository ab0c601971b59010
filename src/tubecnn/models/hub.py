"""A pretrained image model from the Hugging Face hub, run over frames."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import transformers
from pydantic import PositiveInt, validate_call
from safetensors.torch import load_file, save_file
from torch import Tensor

from tubecnn.errors import UserError
from tubecnn.models.encoder import Encoder, weights_hash
from tubecnn.structures import CubeGeometry, EncoderDescription, Preprocessing

PROBE = 224  # a multiple of the usual strides: 14, 16 and 32
CONFIG, WEIGHTS = "config.json", "model.safetensors"


class HubEncoder(Encoder):
    """Any ``transformers`` backbone; a cube's slices are its feature maps of every ``frame_step``-th frame."""

    kind = "hub"

    def __init__(
        self,
        backbone: Any,
        preprocessing: Preprocessing,
        top: str,
        skip: str | None,
        frame_step: int,
        frozen: bool,
    ) -> None:
        backbone.eval()
        if unknown := {top, skip or top} - set(backbone.stage_names):
            raise UserError(
                f"The encoder has no layer {min(unknown)!r}. Set encoder.top and encoder.skip from: "
                f"{', '.join(backbone.stage_names)}."
            )
        backbone.out_features = list(backbone.stage_names)
        with torch.no_grad():
            maps = backbone(torch.zeros(1, 3, PROBE, PROBE)).feature_maps
        cubes = {}
        for name, feature in zip(backbone.stage_names, maps, strict=True):
            stride = round(PROBE / feature.shape[-1])
            # A patch is centred mid-window; a padded, strided convolution on its first pixel.
            offset = (stride - 1) / 2 if hasattr(backbone.config, "patch_size") else 0.0
            cubes[name] = CubeGeometry(feature.shape[1], (frame_step, stride, stride), (0.0, offset, offset))
        super().__init__(EncoderDescription(preprocessing, cubes, top, skip, frame_wise=True), frozen)
        self.backbone = backbone

    @property
    def compute_dtype(self) -> torch.dtype:
        """bfloat16 where the hardware has it, which halves the time."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if native else torch.float32

    def forward(self, clips: Tensor, layers: Sequence[str] | None = None) -> dict[str, Tensor]:
        """Map preprocessed clips (N, 3, T, H, W) to cubes (N, C, ceil(T / frame_step), h, w)."""
        wanted = layers or self.description.layers
        names = [name for name in self.description.cubes if name in wanted]
        self.backbone.out_features = names
        frames = clips[:, :, :: self.description.frame_step].transpose(1, 2).flatten(0, 1)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.compute_dtype == torch.bfloat16):
            maps = self.backbone(frames).feature_maps
        # Frozen features are cached as float16; rounding them here makes both routes agree.
        maps = [(feature.half() if self.frozen else feature).float() for feature in maps]
        cubes = (feature.unflatten(0, (len(clips), -1)).transpose(1, 2) for feature in maps)
        return dict(zip(names, cubes, strict=True))

    def train(self, mode: bool = True) -> "HubEncoder":
        # A batch of neighbouring frames would spoil batch-norm statistics.
        super().train(False)
        return self

    def identity(self) -> str:
        config = self.backbone.config.to_dict()
        incidental = ("_name_or_path", "architectures", "out_features", "out_indices", "transformers_version")
        shape = {key: value for key, value in config.items() if key not in incidental}
        digest = weights_hash(self.backbone, json.dumps(shape, sort_keys=True, default=str))
        return f"{digest} {self.compute_dtype} transformers {transformers.__version__}"

    def export(self) -> dict[str, Any]:
        # Weights keep the hub's names, which outlive the module names of any one transformers release.
        with tempfile.TemporaryDirectory() as folder:
            self.backbone.save_pretrained(folder)
            config = json.loads(Path(folder, CONFIG).read_text("utf-8"))
            state = {name: value.clone() for name, value in load_file(Path(folder, WEIGHTS)).items()}
        return {
            "config": config,
            "preprocessing": asdict(self.description.preprocessing),
            "top": self.description.top,
            "skip": self.description.skip,
            "frame_step": self.description.frame_step,
            "frozen": self.frozen,
            "state": state,
        }

    @classmethod
    def restore(cls, data: dict[str, Any]) -> "HubEncoder":
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, CONFIG).write_text(json.dumps(_inert(data["config"])), "utf-8")
            save_file(data["state"], Path(folder, WEIGHTS))
            backbone = _load_backbone(folder)
        preprocessing = Preprocessing(**data["preprocessing"])
        return cls(backbone, preprocessing, data["top"], data["skip"], data["frame_step"], data["frozen"])


@validate_call
def build_hub_encoder(
    name: str, top: str, skip: str | None, frame_step: PositiveInt = 1, frozen: bool = True
) -> HubEncoder:
    """Load the backbone and preprocessing of a hub model, or of a local folder that holds one."""
    try:
        processor, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
        backbone = _load_backbone(name)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load the encoder {name!r}: {str(error).splitlines()[0]}\nCheck the name and the "
            "connection to huggingface.co, or pass encoder.name=DIR for a downloaded copy."
        ) from error
    mean, std = (tuple(255 * value for value in processor[key]) for key in ("image_mean", "image_std"))
    skip = None if skip is None or skip.lower() == "none" else skip
    return HubEncoder(backbone, Preprocessing(mean, std), top, skip, frame_step, frozen)


def _load_backbone(name: str) -> Any:
    # Its bars and its list of unused classifier weights are noise; missing weights are checked below.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if type(config) not in transformers.MODEL_FOR_BACKBONE_MAPPING or "timm" in config.model_type:
        raise UserError(f"{config.model_type!r} is not a transformers backbone such as dinov2 or resnet.")
    kind: Any = transformers.MODEL_FOR_BACKBONE_MAPPING[type(config)]
    backbone, report = kind.from_pretrained(name, config=config, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise UserError(f"The encoder's weights lack {min(report['missing_keys'])}, which would be left random.")
    return backbone


def _inert(config: dict[str, Any]) -> dict[str, Any]:
    """Drop the settings through which transformers would fetch and run code."""
    active = ("implementation", "auto_map", "quantization")
    return {
        key: _inert(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not any(word in key for word in active)
    }
