"""A sweep's closing summary."""

import hashlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

FINISHED = "finished"
KILLED = "failed: it was killed, perhaps for lack of memory or time"


class SweepSummary(Callback):
    """Jobs may run on other machines, so each leaves its outcome in the sweep's folder."""

    _started: ClassVar[list[Path]] = []

    @classmethod
    @contextmanager
    def reporting(cls) -> Iterator[None]:
        """If the block runs a sweep, list its jobs afterwards, and exit with an error if any failed."""
        cls._started.clear()
        try:
            yield
        except Exception:
            cls._report()
            raise
        cls._report()

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        shutil.rmtree(_outcomes(config), ignore_errors=True)
        self._started.append(_outcomes(config))

    def on_job_start(self, config: DictConfig, **_: Any) -> None:
        _record(config, KILLED)

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **_: Any) -> None:
        failed = job_return.status == JobStatus.FAILED
        _record(config, f"failed: {job_return._return_value}" if failed else FINISHED)

    @classmethod
    def _report(cls) -> None:
        for folder in cls._started:
            jobs = sorted(path.read_text("utf-8").split("\n", 1) for path in folder.glob("*"))
            shutil.rmtree(folder, ignore_errors=True)
            failed = [f"  {name} {outcome}" for name, outcome in jobs if outcome != FINISHED]
            if len(failed) < len(jobs):
                count = f"{len(jobs) - len(failed)} of {len(jobs)}"
                print(f"{count} jobs finished. Next: tubecnn compare runs={folder.parent}")
            if failed:
                again = f"The same command with output={folder.parent} runs only what is not finished."
                if any(outcome == KILLED for _, outcome in jobs):
                    again = f"That may have stopped the launcher, with jobs still to start. {again}"
                sys.exit("\n".join([f"Error: {len(failed)} of {len(jobs)} jobs failed.", *failed, again]))


def _outcomes(config: DictConfig) -> Path:
    return Path(str(config.hydra.sweep.dir)) / ".outcomes"


def _record(config: DictConfig, outcome: str) -> None:
    if config.hydra.mode != RunMode.MULTIRUN:
        return
    name, folder = str(config.hydra.sweep.subdir), _outcomes(config)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha256(name.encode()).hexdigest()).write_text(f"{name}\n{outcome}", "utf-8")
