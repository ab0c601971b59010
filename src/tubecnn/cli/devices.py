"""From the ``trainer`` settings to the devices that a job may use."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tubecnn.cli.config import Config, build
from tubecnn.errors import UserError


@contextmanager
def take_devices(config: Config) -> Iterator[Config]:
    """Yield the Trainer's ``accelerator`` and ``devices``; a lease on GPUs lasts for the block."""
    accelerator, devices = config["trainer"]["accelerator"], config["trainer"]["devices"]
    on_gpu = accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()
    if devices in ("auto", -1):
        devices = torch.cuda.device_count() if on_gpu else 1
    if not (isinstance(devices, int) and devices > 0) and not (on_gpu and isinstance(devices, list)):
        raise UserError(f"Bad setting trainer.devices={devices}: give a count, auto, or a list of GPUs such as [0,2].")
    if not on_gpu:
        # Lightning would take Apple's GPU, which lacks several of the 3D operations.
        yield {"accelerator": "cpu" if accelerator == "auto" else accelerator, "devices": devices}
    elif isinstance(devices, list) or not (values := (config.get("callbacks") or {}).get("gpu")):
        yield {"accelerator": "cuda", "devices": devices if isinstance(devices, list) else list(range(devices))}
    else:
        with build(values, "callbacks.gpu").lease(devices) as leased:
            yield {"accelerator": "cuda", "devices": leased}
