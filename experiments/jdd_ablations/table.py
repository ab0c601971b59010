"""Print the sweep's accuracies as a Markdown table: ``python table.py OUTPUT``."""

import json
import sys
from pathlib import Path
from statistics import mean


def main(output: Path) -> None:
    print("| Ablation | Split 1 | Split 2 | Split 3 | Mean |\n|---|---|---|---|---|")
    for folder in sorted(path for path in output.iterdir() if path.is_dir()):
        files = [folder / str(split) / "metrics.json" for split in (1, 2, 3)]
        accuracies = [100 * json.loads(file.read_text())["test/accuracy"] for file in files]
        print(f"| `{folder.name}` | " + " | ".join(f"{value:.1f}" for value in [*accuracies, mean(accuracies)]) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
