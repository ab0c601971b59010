"""Each study's command, as its README gives it, expands into jobs with valid settings."""

import re
import shlex
import sys

import pytest

from tests.builders import REPOSITORY, command
from tubecnn.cli import train
from tubecnn.cli.config import parse, resolved
from tubecnn.cli.run_folder import essential
from tubecnn.settings import DetectorSettings, JddTraining, RunSettings, TcnnTraining

STUDIES = sorted({path.parent.name for path in REPOSITORY.glob("experiments/*/README.md")} - {"speed"})


@pytest.mark.parametrize("study", STUDIES)
def test_a_studys_jobs_are_valid_and_differ(study, tmp_path, monkeypatch):
    jobs = []
    monkeypatch.setattr(train, "job", lambda composed: jobs.append(resolved(composed)))
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.chdir(REPOSITORY)
    text = (REPOSITORY / "experiments" / study / "README.md").read_text("utf-8").replace("\\\n", "")
    for line in re.findall(r"^python -m src\.train (.*)", text, re.MULTILINE):
        here = [word for word in shlex.split(line) if not word.startswith(("output=", "hydra/", "hydra.launcher"))]
        command("train", *here, f"output={tmp_path}")
    assert len({repr(essential(job)) for job in jobs}) == len(jobs) > 0
    for job in jobs:
        for kind in [
            RunSettings,
            *([JddTraining] if job["model"]["name"] == "jdd" else [DetectorSettings, TcnnTraining]),
        ]:
            parse(kind, job)
