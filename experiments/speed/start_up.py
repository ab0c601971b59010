"""How long the command line takes to give help, or to name a mistake."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from experiments.speed.timing import Row, Setting, side_by_side

LINES = {
    "Help": ["train --help", "predict --help"],
    "A mistyped key": ["train dataset.rot=here", "predict checkpont=model.ckpt"],
    "A missing path": [
        "train dataset=jhmdb dataset.root=absent",
        "train encoder.weights=absent.pth",
        "check dataset=custom dataset.root=absent",
        "predict checkpoint=absent.ckpt input=setup.cfg",
        "evaluate predictions=absent.json truth=absent.json",
        "compare runs=absent",
    ],
}


def mistakes(setting: Setting) -> Iterator[Row]:
    def run(line: str) -> None:
        verb, *words = line.split()
        command = [sys.executable, "-m", f"src.{verb}", f"output={setting.folder}", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        if "usage: " not in done.stdout and not done.stderr.startswith("Error: "):
            raise RuntimeError(f"{line} gave neither help nor a message:\n{done.stderr}")

    for name, lines in LINES.items():
        times, _ = side_by_side([partial(run, line) for line in lines], setting.rounds)
        yield Row(name, max(times), note=f"the slowest of {len(lines)} commands")
