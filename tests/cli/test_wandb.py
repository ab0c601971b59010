"""Real offline runs, read back."""

import json
import subprocess
import sys

import pytest

from tests.builders import TINY, command, read, train
from tubecnn.cli.config import flatten
from tubecnn.reporting.dashboard import STEP, build_dashboard
from tubecnn.tasks.stage import StageModule

LOGGED = [*TINY, "logger=wandb"][:-2] + ["logger=wandb"]


def leet(*arguments):
    return json.loads(subprocess.check_output([sys.executable, "-m", "wandb", "leet", *map(str, arguments)]))


def runs(folder):
    return [leet("summary", path) for path in sorted(folder.glob("wandb/offline-run-*"))]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    train("-m", *LOGGED, "seed=0,1", f"output={folder}")
    return sorted(path.parent for path in folder.glob("*/metrics.json"))
