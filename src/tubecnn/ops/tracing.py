"""Fast paths step aside for a tracer, which cannot follow NumPy, and whose tensors hold no values."""

import torch


def is_tracing() -> bool:
    return torch.jit.is_tracing() or torch.compiler.is_compiling()  # type: ignore[attr-defined]
