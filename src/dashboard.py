"""``python -m src.dashboard``: ``tubecnn dashboard``, run from this checkout."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE))

if __name__ == "__main__":
    from tubecnn.cli.main import run

    run("dashboard", sys.argv[1:], configs=str(HERE.parent / "conf"))
