"""Small fixed tensors."""

from collections.abc import Iterable
from functools import lru_cache

import torch
from torch import Tensor

from tubecnn.ops.tracing import is_tracing


def constant(values: Iterable[float], like: Tensor) -> Tensor:
    """``like.new_tensor(values)``, made once: each copy to a GPU would wait for all its queued work. Read only."""
    if is_tracing():
        return like.new_tensor(values)
    return _constant(tuple(values), like.dtype, like.device)


@lru_cache(maxsize=1024)
def _constant(values: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    with torch.inference_mode(False):  # or a validation pass could make one that training cannot use
        return torch.tensor(values, dtype=dtype, device=device)
