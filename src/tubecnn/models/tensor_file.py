"""Reading torch files without running code from them."""

from pathlib import Path
from typing import Any

import torch

from tubecnn.errors import UserError


def read_tensor_file(path: Path, remedy: str) -> dict[str, Any]:
    """The dictionary of tensors and plain data in ``path``; ``remedy`` ends any error message."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}. {remedy}")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise UserError(
            f"Cannot load {path}: it is damaged, not a torch file, or holds more than tensors and plain data. {remedy}"
        ) from error
    if not isinstance(content, dict):
        raise UserError(f"{path} holds a {type(content).__name__}, not named weights. {remedy}")
    return content
