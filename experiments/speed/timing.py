"""Measuring time and memory."""

import platform
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, ClassVar

import torch
from threadpoolctl import threadpool_info

Work = Callable[[], Any]


@dataclass(frozen=True)
class Setting:
    """What the command line asked for, and a ``folder`` for a case's files."""

    folder: Path
    rounds: int
    checkpoint: Path | None = None
    videos: Sequence[Path] = ()


@dataclass(frozen=True)
class Row:
    """Seconds, and a ``note`` on how the results compare."""

    HEADER: ClassVar = ("Work", "tubecnn", "Baseline", "Ratio", "Also")
    work: str
    ours: float
    baseline: float | None = None
    note: str = ""

    def cells(self) -> list[str]:
        compared = [duration(self.baseline), f"{self.baseline / self.ours:.1f}x"] if self.baseline else ["", ""]
        return [self.work, duration(self.ours), *compared, self.note]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def side_by_side(works: Sequence[Work], rounds: int) -> tuple[list[float], list[Any]]:
    """Each work's median time, and its last result. They take turns, so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in works]
    results = [None] * len(works)
    for _, (index, work) in product(range(rounds), enumerate(works)):
        start = time.perf_counter()
        results[index] = work()
        times[index].append(time.perf_counter() - start)
    return list(map(median, times)), results


def peak_memory(prepare: Callable[..., Work], *arguments: Any) -> float:
    """The megabytes by which ``prepare(*arguments)()`` raises a new process's resident memory. Linux only."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_growth, prepare, *arguments).result()


def hardware() -> str:
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    cpu = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}"
    blas = {
        f"{each['internal_api']} for {each.get('architecture')}"
        for each in threadpool_info()
        if each["user_api"] == "blas"
    }
    return f"{torch.get_num_threads()} threads of {cpu}{gpu}; torch {torch.__version__}; {', '.join(blas)}"


def _growth(prepare: Callable[..., Work], *arguments: Any) -> float:
    work = prepare(*arguments)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _peak()
    work()
    return (_peak() - before) / 1e3


def _peak() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
