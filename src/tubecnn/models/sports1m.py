"""Starting C3D from the public Sports-1M weights, in any of their three key layouts."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, validate_call
from torch import Tensor

from tubecnn.errors import UserError
from tubecnn.models.c3d import C3D, FROM_SCRATCH, LAYERS
from tubecnn.models.download import download_weights
from tubecnn.models.tensor_file import read_tensor_file
from tubecnn.settings import is_address
from tubecnn.structures import Preprocessing

log = logging.getLogger(__name__)

ALTERNATIVES = """\
Choose one of:
  encoder.weights=FILE   a Sports-1M file from MMAction2, DavideA/c3d-pytorch or jfzhang95
  encoder.weights=null   train C3D from scratch
  experiment=fast        use a pretrained image encoder from the Hugging Face hub"""


@dataclass(frozen=True)
class Layout:
    """A port's names for the eight convolutions and for fc6 and fc7, and the input it was made for."""

    name: str
    convs: tuple[str, ...]
    dense: tuple[str, str]
    preprocessing: Preprocessing


LAYOUTS = (
    Layout(
        "MMAction2",
        tuple(f"{name}.conv" for name in ("conv1a", "conv2a", *list(LAYERS)[2:])),
        ("fc6", "fc7"),
        Preprocessing((104.0, 117.0, 128.0), order="rgb"),
    ),
    Layout("DavideA", tuple(LAYERS), ("fc6", "fc7"), Preprocessing((90.25, 97.66, 101.41), order="bgr")),
    Layout(
        "jfzhang95",
        tuple(f"features.{index}" for index in (0, 3, 6, 8, 11, 13, 16, 18)),
        ("classifier.0", "classifier.3"),
        Preprocessing((90.0, 98.0, 102.0), order="bgr"),
    ),
)


@validate_call
def build_c3d(
    weights: str | None,
    width: Annotated[float, Field(gt=0, le=4)] = 1.0,
    skip: str | None = "conv2",
    frozen: bool = False,
    order: Literal["rgb", "bgr"] | None = None,
    mean: tuple[float, float, float] | None = None,
) -> C3D:
    """A C3D with the weights at a path or URL, or random ones for ``None``.

    ``order`` and ``mean`` override the preprocessing that goes with the file's layout.
    """

    def create(recipe: Preprocessing) -> C3D:
        return C3D(width, skip, replace(recipe, order=order or recipe.order, mean=mean or recipe.mean), frozen)

    if weights is None:
        return create(FROM_SCRATCH)
    if width != 1:
        raise UserError(f"Sports-1M weights fit encoder.width=1 only, not {width}. Add encoder.weights=null.")
    path = download_weights(weights, ALTERNATIVES) if is_address(weights) else Path(weights).expanduser()
    state = _read_state(path)
    layout = max(LAYOUTS, key=lambda layout: sum(f"{key}.weight" in state for key in layout.convs))
    encoder = create(layout.preprocessing)

    def layer(key: str, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        for name, expected in ((f"{key}.weight", shape), (f"{key}.bias", shape[:1])):
            if name not in state or state[name].shape != expected:
                found = f"has the shape {tuple(state[name].shape)}" if name in state else "is missing"
                raise UserError(
                    f"{path} is not a whole C3D checkpoint. It is nearest to {layout.name}'s layout, where "
                    f"{name} is {expected}, but that key {found}.\n{ALTERNATIVES}"
                )
        return state[f"{key}.weight"], state[f"{key}.bias"]

    for name, key in zip(LAYERS, layout.convs, strict=True):
        weight, bias = layer(key, tuple(encoder.get_parameter(f"{name}.weight").shape))
        encoder.get_submodule(name).load_state_dict({"weight": weight, "bias": bias})
    encoder.dense_layers = [layer(layout.dense[0], (4096, 8192)), layer(layout.dense[1], (4096, 4096))]
    log.info("Loaded C3D in %s's layout. The Sports-1M weights are CC BY-NC: no commercial use.", layout.name)
    return encoder


def _read_state(path: Path) -> dict[str, Tensor]:
    content = read_tensor_file(path, ALTERNATIVES)
    state = content.get("state_dict", content)
    return {
        re.sub(r"^(module\.|backbone\.)+", "", str(key)): value
        for key, value in state.items()
        if isinstance(value, Tensor)
    }
