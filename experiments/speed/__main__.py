"""Times tubecnn beside plain baselines, and prints a table."""

import argparse
import tempfile
from pathlib import Path

from experiments.speed import commands, detection, encoder, linking, scoring, start_up, training
from experiments.speed.timing import Row, Setting, hardware
from tubecnn.reporting.tables import markdown_table

CASES = {
    "encoder": encoder.inference,
    "gradients": encoder.gradients,
    "training": training.steps,
    "tcnn": detection.paper,
    "frames": detection.frames,
    "map": scoring.mean_average_precision,
    "linking": linking.long_videos,
    "start": start_up.mistakes,
    "commands": commands.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.speed", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--rounds", type=int, default=5, help="each time is the median of this many")
    parser.add_argument("--checkpoint", type=Path, help="the model that `frames` times")
    parser.add_argument("--videos", type=Path, nargs="+", default=[], help="the files that it is timed on")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)!r}; choose from {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if "frames" in options.cases and not options.checkpoint:
        parser.error("frames needs --checkpoint")
    print(hardware(), markdown_table(Row.HEADER, []), sep="\n\n", end="", flush=True)
    for name in options.cases or [name for name in CASES if name != "frames" or options.checkpoint]:
        with tempfile.TemporaryDirectory() as folder:
            for row in CASES[name](Setting(Path(folder), options.rounds, options.checkpoint, options.videos)):
                print(markdown_table(Row.HEADER, [row.cells()]).splitlines()[-1], flush=True)


if __name__ == "__main__":
    main()
