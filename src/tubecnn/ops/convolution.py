"""One step of C3D: a padded 3x3x3 convolution, ReLU and max-pooling, by whichever way is fastest."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tubecnn.ops import blocked_convolution as blocked
from tubecnn.ops.blocked_convolution import FEW_CHANNELS, NO_POOL, Pool
from tubecnn.ops.tracing import is_tracing
from tubecnn.structures import Array

MIN_FILTERS = 64
MIN_PRODUCTS = 8e8  # of a direct convolution; with less, starting the threads costs more than is saved
MAX_THREADS = 16  # the blocked way's threads share one interpreter, and torch's do not


def convolve_and_pool(cubes: Tensor, conv: nn.Conv3d, pools: Sequence[Pool]) -> list[Tensor]:
    """Convolve (N, C, T, H, W), and give the result after ReLU and each of ``pools``, which round up."""
    if _suits_blocks(cubes, conv):
        weight, bias = conv.weight, cast(Tensor, conv.bias)
        if not (torch.is_grad_enabled() and (cubes.requires_grad or weight.requires_grad or bias.requires_grad)):
            results = blocked.convolve(_array(cubes), weight.detach().numpy(), bias.detach().numpy(), pools)
            return [_tensor(result) for result in results]
        if cubes.shape[1] >= FEW_CHANNELS:
            active = _Convolution.apply(cubes, weight, bias)
            return [_max_pool(active, pool) for pool in pools]
    # On a CPU, torch 2.14's bfloat16 conv3d returns garbage weight gradients for cubes of depth 2.
    with torch.autocast("cpu", enabled=False):
        sums = conv(cubes.contiguous(memory_format=torch.channels_last_3d))
    # ReLU commutes with max-pooling, and has less to do after it.
    return [F.relu(_max_pool(sums, pool)) for pool in pools]


def _suits_blocks(cubes: Tensor, conv: nn.Conv3d) -> bool:
    if is_tracing() or conv._forward_hooks or conv._forward_pre_hooks or conv._backward_hooks:
        return False  # hooks, such as those of pruning and Grad-CAM, need the module to be called
    return (
        all(each.is_cpu and each.dtype == torch.float32 for each in (cubes, conv.weight))
        and cubes.ndim == conv.weight.ndim
        and cubes.shape[1] == conv.in_channels
        and conv.out_channels >= MIN_FILTERS
        and cubes.numel() * conv.out_channels * 27 >= MIN_PRODUCTS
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
