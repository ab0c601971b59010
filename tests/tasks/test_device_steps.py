"""A step must not wait for its device. The meta device holds no values, so reading one back fails."""

from contextlib import nullcontext
from copy import copy, deepcopy

import pytest
import torch
from lightning_utilities import apply_to_collection
from torch.overrides import TorchFunctionMode

from tests.builders import FEW_VIDEOS, TINY, train
from tubecnn.tasks.stage import StageModule


class Uploads(TorchFunctionMode):
    """Lists the calls that bring values from the host, which on a GPU would wait for its queue."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_meta:
            hosted = []
            apply_to_collection([args, kwargs], torch.Tensor, lambda x: hosted.append(x.is_cpu and x.ndim > 0))
            if any(hosted) or function.__name__ in ("tensor", "new_tensor", "as_tensor"):
                self.calls.append(function.__name__)
        return result


def test_the_check_sees_uploads():
    values = torch.ones(2, device="meta")
    with Uploads() as uploads:
        values.new_tensor([1, 2]), torch.arange(2).to(values), values * 2
    assert uploads.calls == ["new_tensor", "to"]


JDD = [*FEW_VIDEOS, "model=jdd", "model.joints=estimated", "model.finetune=true", "max_steps=1", "logger=csv"]


@pytest.mark.parametrize(
    ("arguments", "stages"),
    [
        ([*TINY, "callbacks=mining"], 4),
        ([*TINY, "tpn.sampling=align", "recognition.reduction=moments", "recognition.normalize=standard"], 4),
        (JDD, 2),
    ],
)
def test_no_step_reads_from_its_device_or_uploads_to_it(arguments, stages, tmp_path, monkeypatch):
    found, step = {}, StageModule.training_step

    def also_on_meta(module, batch):
        twin = copy(module)
        twin._modules = {"network": deepcopy(module.network).to("meta")}
        moved = apply_to_collection(batch, torch.Tensor, lambda x: x.to("meta"))
        twin.losses(moved)  # constants are uploaded once
        with Uploads() as uploads:
            sum(twin.losses(moved).values()).backward()
        found[module.stage.name] = uploads.calls
        return step(module, batch)

    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # it does not know the meta device
    monkeypatch.setattr(StageModule, "training_step", also_on_meta)
    train(*arguments, f"output={tmp_path}")
    assert list(found.values()) == [[]] * stages
