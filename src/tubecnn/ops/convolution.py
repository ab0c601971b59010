"""One step of C3D: a padded 3x3x3 convolution, ReLU and max-pooling, by whichever way is fastest."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.ops import blocked_convolution as blocked
from tubecnn.ops.blocked_convolution import FEW_CHANNELS, NO_POOL, Pool
from tubecnn.structures import Array

MIN_FILTERS = 64
MIN_PRODUCTS = 8e8  # of a direct convolution; with less, starting the threads costs more than is saved
MAX_THREADS = 16  # the blocked way's threads share one interpreter, and torch's do not


def convolve_and_pool(cubes: Tensor, weight: Tensor, bias: Tensor, pools: Sequence[Pool]) -> list[Tensor]:
    """Convolve (N, C, T, H, W) with (K, C, 3, 3, 3), and give it after ReLU and each of ``pools``, which round up."""
    if _suits_blocks(cubes, weight):
        if not (torch.is_grad_enabled() and (cubes.requires_grad or weight.requires_grad or bias.requires_grad)):
            results = blocked.convolve(_array(cubes), weight.detach().numpy(), bias.detach().numpy(), pools)
            return [_tensor(result) for result in results]
        if cubes.shape[1] >= FEW_CHANNELS:
            active = _Convolution.apply(cubes, weight, bias)
            return [_max_pool(active, pool) for pool in pools]
    # On a CPU, torch 2.14's bfloat16 conv3d returns garbage weight gradients for cubes of depth 2.
    with torch.autocast("cpu", enabled=False):
        sums = F.conv3d(cubes.contiguous(memory_format=torch.channels_last_3d), weight, bias, padding=1)
    # ReLU commutes with max-pooling, and has less to do after it.
    return [F.relu(_max_pool(sums, pool)) for pool in pools]


def _suits_blocks(cubes: Tensor, weight: Tensor) -> bool:
    # A tracer cannot follow NumPy.
    if torch.jit.is_tracing() or torch.compiler.is_compiling():  # type: ignore[attr-defined]
        return False
    return (
        all(each.device.type == "cpu" and each.dtype == torch.float32 for each in (cubes, weight))
        and cubes.ndim == weight.ndim
        and cubes.shape[1] == weight.shape[1]
        and len(weight) >= MIN_FILTERS
        and cubes.numel() * len(weight) * 27 >= MIN_PRODUCTS
        and torch.get_num_threads() <= MAX_THREADS
    )


class _Convolution(torch.autograd.Function):
    """The blocked convolution with its ReLU."""

    @staticmethod
    def forward(ctx: Any, cubes: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        active = _tensor(blocked.convolve(_array(cubes), weight.detach().numpy(), bias.detach().numpy())[0])
        ctx.save_for_backward(cubes, weight, active)
        return active

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        cubes, weight, active = ctx.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last_3d)
        gradient = torch.ops.aten.threshold_backward(gradient, active, 0)
        of_cubes = of_weight = None
        if ctx.needs_input_grad[0]:
            of_cubes = _tensor(blocked.convolve(_array(gradient), weight.transpose(0, 1).flip(2, 3, 4).numpy())[0])
        if ctx.needs_input_grad[1]:
            of_weight = torch.from_numpy(blocked.weight_gradient(_array(cubes), _array(gradient)))
        return of_cubes, of_weight, gradient.sum(dim=(0, 2, 3, 4))


def _max_pool(cubes: Tensor, pool: Pool) -> Tensor:
    return cubes if pool == NO_POOL else F.max_pool3d(cubes, pool, ceil_mode=True)


def _array(cubes: Tensor) -> Array:
    return cubes.detach().permute(0, 2, 3, 4, 1).numpy()


def _tensor(cubes: Array) -> Tensor:
    return torch.from_numpy(cubes).permute(0, 4, 1, 2, 3)
