"""Each study's command, as its README gives it, expands into jobs with valid settings."""

import re
import shlex
import sys

import numpy as np
import pytest

from experiments.jhmdb_scratch.mean_box import systems
from tests.builders import REPOSITORY, command, record, still_tube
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


def test_the_baseline_is_the_mean_of_the_training_boxes_in_each_videos_own_pixels():
    training = [
        record(still_tube("a", 0, 30, (0, 0, 40, 40))),
        record(still_tube("b", 0, 10, (80, 40, 160, 80)), width=200),
    ]
    tubes = [still_tube("b", 0, 9, score=0.9), still_tube("b", 2, 5, score=0.5), still_tube("a", 0, 9, score=0.1)]
    priors, scored, best, _ = (videos[0] for videos in systems([record(*tubes, height=200)], training).values())
    for tube in (*priors.tubes, *scored.tubes):
        np.testing.assert_allclose(tube.boxes, [[10, 20, 50, 100]] * 40, rtol=1e-5)
    assert {tube.label: tube.score for tube in priors.tubes} == {"a": 0.5, "b": 0.5}
    assert {tube.label: tube.score for tube in scored.tubes} == {"a": 0.1, "b": 0.9}
    assert best.tubes == (tubes[0], tubes[2])
