"""C3D alone, on the CPU."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from experiments.speed.plain_c3d import PlainC3D, plain_copy
from experiments.speed.timing import Row, Setting, Work, duration, peak_memory, side_by_side
from tubecnn import C3D

Shape = tuple[int, int, int, int]  # clips, frames, height, width

# T-CNN's clip, JDD's alone and as JDD batches it, and two that played no part in tuning.
SHAPES = [(1, 8, 300, 400), (1, 16, 112, 112), (6, 16, 112, 112), (1, 12, 250, 190), (3, 6, 144, 256)]
TRAINING_SHAPE = (4, 8, 300, 400)


def inference(setting: Setting, shapes: Iterable[Shape] = SHAPES) -> Iterator[Row]:
    encoder = C3D()
    plain = plain_copy(encoder)
    for shape in shapes:
        clips = _clips(shape)
        works = [
            partial(_forward, encoder, clips),
            partial(_forward, plain, clips),
            _onnx(plain, clips, setting.folder),
        ]
        (ours, baseline, onnx), (found, expected, _) = side_by_side(works, setting.rounds)
        notes = [f"ONNX Runtime {duration(onnx)}", f"error {_error(found, expected):.0e}"]
        if sys.platform == "linux":
            notes.append("{:.0f} MB against {:.0f}".format(*(peak_memory(_pass, k, shape) for k in (C3D, PlainC3D))))
        yield Row(f"C3D on {_name(shape)}", ours, baseline, "; ".join(notes))


def gradients(setting: Setting, shape: Shape = TRAINING_SHAPE) -> Iterator[Row]:
    encoder, clips = C3D(), _clips(shape)
    works = [partial(_backward, model, clips) for model in (encoder, plain_copy(encoder))]
    (ours, baseline), (found, expected) = side_by_side(works, setting.rounds)
    yield Row(f"C3D forward and backward on {_name(shape)}", ours, baseline, f"error {_error(found, expected):.0e}")


def _clips(shape: Shape) -> Tensor:
    return torch.randn(shape[0], 3, *shape[1:], generator=torch.Generator().manual_seed(0))


def _name(shape: Shape) -> str:
    return f"{shape[0]} clip{'s' * (shape[0] > 1)} of {'x'.join(map(str, shape[1:]))}"


@torch.no_grad()
def _forward(encoder: C3D, clips: Tensor) -> list[Tensor]:
    return list(encoder(clips).values())


def _pass(kind: type[C3D], shape: Shape) -> Work:
    return partial(_forward, kind(), _clips(shape))


def _backward(encoder: C3D, clips: Tensor) -> tuple[Tensor, ...]:
    """The gradients of half the cubes' squared norm, which costs nothing to differentiate."""
    cubes = list(encoder(clips).values())
    return torch.autograd.grad(cubes, list(encoder.parameters()), [cube.detach() for cube in cubes])


def _error(found: Iterable[Tensor], expected: Iterable[Tensor]) -> float:
    """The largest difference in any tensor, relative to that tensor's largest value."""
    return max(float((a - b).abs().max() / b.abs().max()) for a, b in zip(found, expected, strict=True))


def _onnx(encoder: C3D, clips: Tensor, folder: Path) -> Work:
    import onnxruntime

    path = str(folder / "c3d.onnx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(encoder, (clips,), path, input_names=["clips"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would slow whoever is timed next
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return partial(session.run, None, {"clips": clips.numpy()})
