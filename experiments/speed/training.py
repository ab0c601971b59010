"""Whole TPN steps of the paper's set-up, through ``train``, on the GPU if there is one."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import pytorch_lightning as pl
import torch

from experiments.speed.footage import write_dataset
from experiments.speed.timing import Row, Setting

PLAIN = ["encoder._target_=experiments.speed.plain_c3d.build_plain_c3d", "trainer.precision=32-true"]
PAPER_STEPS = 50_000


def steps(setting: Setting, overrides: Sequence[str] = ()) -> Iterator[Row]:
    write_dataset(setting.folder, 24, 48)
    gpu = torch.cuda.is_available()
    warm_up, timed = (50, 60 * setting.rounds) if gpu else (1, setting.rounds)
    ours = _train(setting.folder / "ours", warm_up, timed, overrides)
    plain = _train(setting.folder / "plain", warm_up, timed, [*overrides, *PLAIN])
    notes = [f"{PAPER_STEPS:,} steps in {ours['seconds'] * PAPER_STEPS / 3600:.2f} h"]
    if gpu:
        notes.append(f"the GPU is busy {ours['busy']:.0f} % of the time")
    yield Row(f"A TPN step on the {'GPU' if gpu else 'CPU'}", ours["seconds"], plain["seconds"], "; ".join(notes))


def _train(output: Path, warm_up: int, timed: int, overrides: Sequence[str]) -> dict[str, float]:
    watch = {"_target_": f"{__name__}.Stopwatch", "first": warm_up, "last": warm_up + timed}
    arguments = [
        *("model=tpn", "dataset=custom", f"dataset.root={output.parent}", "encoder.weights=null", "logger=csv"),
        *(f"max_steps={warm_up + timed + 1}", "schedule.tpn.lr=1e-5", "data.validation=0", f"output={output}"),
        *(f"+callbacks.stopwatch.{key}={value}" for key, value in watch.items()),
        *overrides,
    ]
    environment = {**os.environ, "TUBECNN_CACHE": str(output.parent / "cache")}
    done = subprocess.run([sys.executable, "-m", "src.train", *arguments], env=environment, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return json.loads((output / "stopwatch.json").read_text())


class Stopwatch(pl.Callback):
    """Writes the mean time of the steps after ``first`` up to ``last``, loading included, and ends the run."""

    def __init__(self, first: int, last: int) -> None:
        self.first, self.last = first, last
        self.start = 0.0
        self.busy: list[int] = []

    def on_train_batch_end(self, trainer: pl.Trainer, module: pl.LightningModule, *_: Any) -> None:
        step, gpu = trainer.global_step, module.device.type == "cuda"
        if gpu and step in (self.first, self.last):
            torch.cuda.synchronize()
        if step == self.first:
            self.start = time.perf_counter()
        if gpu and step > self.first and step % 10 == 0:
            self.busy.append(torch.cuda.utilization())
        if step == self.last:
            result = {
                "seconds": (time.perf_counter() - self.start) / (step - self.first),
                "busy": mean(self.busy or [0]),
            }
            Path(trainer.default_root_dir, "stopwatch.json").write_text(json.dumps(result))
            sys.exit(0)
