"""Sharing a machine's GPUs between jobs."""

import gc
import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import pytorch_lightning as pl
import torch
from filelock import BaseFileLock, FileLock, Timeout
from pydantic import Field, PositiveFloat, PositiveInt, validate_call

from tubecnn.data.cache import cache_folder
from tubecnn.errors import UserError

log = logging.getLogger(__name__)


class Gpu(NamedTuple):
    """``ordinal`` is CUDA's number for it in this process; ``free`` is a share of its memory."""

    ordinal: int
    uuid: str
    free: float


def visible_gpus() -> list[Gpu]:
    """CUDA applies CUDA_VISIBLE_DEVICES and has its own order, so NVML is asked about each of its GPUs by UUID."""
    import pynvml

    def free(uuid: str) -> float:
        for kind in ("GPU", "MIG"):
            with suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                memory = pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByUUID(f"{kind}-{uuid}"))
                return memory.free / memory.total
        return 1.0  # some drivers do not say, and then only the leases count

    uuids = [str(torch.cuda.get_device_properties(index).uuid) for index in range(torch.cuda.device_count())]
    return [Gpu(index, uuid, free(uuid)) for index, uuid in enumerate(uuids)]


class GpuScheduler(pl.Callback):
    """Leases GPUs to a job. A lease is a file lock, so the operating system ends it with its process.

    A Trainer fixes its devices before any callback runs, so the entry point calls ``lease`` first.

    Args:
        jobs_per_gpu: How many jobs may share one GPU.
        min_free: How much of a job's share of the memory must be free.
        folder: Of the locks; by default in the cache folder.
        gpus: Lists the devices.
    """

    @validate_call
    def __init__(
        self,
        jobs_per_gpu: PositiveInt = 1,
        min_free: Annotated[float, Field(ge=0, le=0.95)] = 0.5,
        poll_seconds: PositiveFloat = 5,
        folder: Path | None = None,
        gpus: Callable[[], list[Gpu]] | None = None,
    ) -> None:
        self.jobs_per_gpu = jobs_per_gpu
        self.min_free = min_free
        self.poll_seconds = poll_seconds
        self.folder = folder or cache_folder() / "gpus"
        self.gpus = gpus or visible_gpus

    @contextmanager
    def lease(self, count: int) -> Iterator[list[int]]:
        """Wait for ``count`` GPUs, and yield their ordinals."""
        if count > (visible := len(self.gpus())):
            raise UserError(f"trainer.devices={count}, and this job can see {visible}. Check CUDA_VISIBLE_DEVICES.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            if not (ordinals := self._take(count, held)):
                free = ", ".join(f"{gpu.free:.0%} of GPU {gpu.ordinal}" for gpu in self.gpus())
                log.warning("Waiting for %d GPU(s) that other jobs are using (free memory: %s).", count, free)
            while not ordinals:
                time.sleep(self.poll_seconds)
                ordinals = self._take(count, held)
            log.info("Leased GPU %s", ", ".join(map(str, ordinals)))
            try:
                yield ordinals
            except BaseException as error:
                # A sweep keeps the error, whose frames hold the job's tensors.
                cause: BaseException | None = error
                while cause:
                    traceback.clear_frames(cause.__traceback__)
                    cause = cause.__context__
                raise
            finally:
                gc.collect()
                torch.cuda.empty_cache()  # a sweep's worker lives on

    def _take(self, count: int, held: ExitStack) -> list[int]:
        """All the GPUs or none, so that two jobs never wait for each other. The least shared come first."""
        with FileLock(self.folder / "choosing"), ExitStack() as probing:
            candidates = []
            for gpu in self.gpus():
                if gpu.free * self.jobs_per_gpu >= self.min_free and (slots := self._open_slots(gpu, probing)):
                    candidates.append((len(slots), gpu.free, gpu.ordinal, slots[0]))
            chosen = (
                sorted(candidates, key=lambda each: (-each[0], -each[1]))[:count] if candidates[count - 1 :] else []
            )
            for *_, slot in chosen:
                held.enter_context(slot)
            return sorted(ordinal for _, _, ordinal, _ in chosen)

    def _open_slots(self, gpu: Gpu, probing: ExitStack) -> list[BaseFileLock]:
        slots: list[BaseFileLock] = []
        for number in range(self.jobs_per_gpu):
            with suppress(Timeout):
                slots.append(probing.enter_context(FileLock(self.folder / f"{gpu.uuid}.{number}", timeout=0)))
        return slots
