"""Whole commands, start-up included, on an input and on one ten times as large."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from experiments.speed.footage import write_dataset
from experiments.speed.scoring import CLASSES, detections
from experiments.speed.timing import Row, Setting, duration
from tubecnn.data.tubes_json import write_tubes
from tubecnn.structures import Annotations

Command = Callable[[Path, int], list[str]]  # prepares its input, and gives its words
BRIEF = ["logger=csv", "max_steps=1", "dataset.test_videos=8"]


def growth(setting: Setting) -> Iterator[Row]:
    run = setting.folder / "run"
    _run(["train", *BRIEF, "dataset.train_videos=12"], run)

    def predict(folder: Path, frames: int) -> list[str]:
        path = write_dataset(folder, 1, frames, (720, 1280)).videos[0].footage.path
        return ["predict", f"checkpoint={run / 'model.ckpt'}", f"input={path}", "min_score=0.01"]

    def compare(folder: Path, runs: int) -> list[str]:
        for index in range(runs):
            copy = shutil.copytree(run, folder / str(index), ignore=shutil.ignore_patterns("*.ckpt", "*.html"))
            config = (run / "config.yaml").read_text().replace("proposals: 10", f"proposals: {1 + index // 3}")
            (copy / "config.yaml").write_text(config)
        return ["compare", f"runs={folder}"]

    commands: list[tuple[str, int, Command]] = [
        ("check, with the first decoding, of {:,} videos", 100, _check),
        ("train with mining and one step a stage, on {:,} generated videos", 100, _generated("callbacks=mining")),
        ("train model=jdd on {:,} generated videos", 200, _generated("model=jdd")),
        ("predict with an overlay, on {:,} frames of 720p", 250, predict),
        ("evaluate with its report, on {:,} videos of 1,100 boxes", 910, _evaluate),
        ("compare of {:,} runs", 30, compare),
    ]
    for index, (name, size, command) in enumerate(commands):
        results = []
        for count in (size, 10 * size):
            folder = setting.folder / f"{index}_{count}"
            folder.mkdir()
            results.append(_run(command(folder, count), folder / "output"))
        (seconds, memory), (longer, more) = results
        yield Row(name.format(size), seconds, note=f"{memory:.1f} GB; ten times: {duration(longer)}, {more:.1f} GB")


def _check(folder: Path, videos: int) -> list[str]:
    write_dataset(folder, videos, 48)
    return ["check", "dataset=custom", f"dataset.root={folder}"]


def _generated(option: str) -> Command:
    return lambda _, videos: ["train", *BRIEF, option, f"dataset.train_videos={videos}"]


def _evaluate(folder: Path, videos: int) -> list[str]:
    found, true = zip(*detections(videos), strict=True)
    true = [replace(v, tubes=tuple(replace(t, score=None, frame_scores=None) for t in v.tubes)) for v in true]
    for name, records in (("predictions", found), ("truth", true)):
        write_tubes(Annotations(tuple(CLASSES), tuple(records)), folder / f"{name}.json")
    return ["evaluate", *(f"{name}={folder / name}.json" for name in ("predictions", "truth"))]


def _run(words: list[str], output: Path) -> tuple[float, float]:
    """Seconds, and peak gigabytes. A new process's peak starts at its parent's, so a small one starts it."""
    launcher = (
        "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, "-m", f"src.{words[0]}", *words[1:], f"output={output}"]
    start, environment = time.perf_counter(), {**os.environ, "TUBECNN_CACHE": str(output.parent / "cache")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / (1e9 if sys.platform == "darwin" else 1e6)
