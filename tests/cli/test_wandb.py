"""Real offline runs, read back."""

import json
import subprocess
import sys

import pytest
import wandb
from wandb_workspaces.workspaces import Workspace

from tests.builders import TINY, command, config, read, train
from tubecnn.cli.config import flatten
from tubecnn.reporting.dashboard import build_dashboard
from tubecnn.tasks.stage import StageModule

LOGGED = [*TINY[:-1], "logger=wandb"]


def leet(*arguments):
    return json.loads(subprocess.check_output([sys.executable, "-m", "wandb", "leet", *map(str, arguments)]))


def runs(folder):
    return [leet("summary", path) for path in sorted(folder.glob("wandb/offline-run-*"))]


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.glob("wandb/offline-run-*/*.wandb"))


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two jobs' folders, and the group and mode of each run that was started."""
    folder, started, init = tmp_path_factory.mktemp("sweep"), [], wandb.init

    def spy(**options):
        run = init(**options)
        started.append((run.group, run.offline))
        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wandb, "init", spy)
        train("-m", *LOGGED, "seed=0,1", f"output={folder}")
    return sorted(path.parent for path in folder.glob("*/metrics.json")), started


def test_each_job_is_one_offline_run_in_its_sweeps_group(sweep):
    jobs, started = sweep
    assert started == [(jobs[0].parent.name, True)] * 2
    for seed, job in enumerate(jobs):
        (run,) = runs(job)
        assert (run["state"], run["name"], run["config"]["seed"]) == ("finished", job.name, seed)
        assert run["config"]["clip"] == {"length": 8, "size": [64, 96]}
        metrics = read(job, "metrics.json")
        assert {name: run["summary"][name] for name in metrics} == pytest.approx(metrics)


def test_the_four_stages_share_a_step_axis_and_the_classes_get_a_table(sweep):
    job = sweep[0][0]
    rows = leet("history", job / "wandb", "--keys", "train/loss")["rows"]
    assert [row["trainer/global_step"] for row in rows] == list(range(8))
    table = json.loads(next(job.glob("wandb/offline-run-*/files/media/table/test/*.json")).read_text())
    assert [row[0] for row in table["data"]] == ["jump", "kick", "sidestep", "wave"]


def test_footage_and_weights_go_only_when_asked_for(sweep, tmp_path):
    train(*LOGGED, "model=tpn", "upload.footage=true", "upload.checkpoint=true", f"output={tmp_path}")
    for folder, asked in ((sweep[0][0], False), (tmp_path, True)):
        assert (b"test/report" in stored(folder), b"model.ckpt" in stored(folder)) == (asked, asked)


def test_a_crashed_job_shows_as_failed_and_resumes_under_its_id(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(StageModule, "on_train_start", lambda module: 1 / (module.stage.name == "tpn_init"))
        train(*LOGGED, f"output={tmp_path}")
    assert [run["state"] for run in runs(tmp_path)] == ["failed"]
    train(f"resume={tmp_path}")
    crashed, resumed = runs(tmp_path)
    assert (resumed["state"], resumed["run_id"]) == ("finished", crashed["run_id"])
    rows = leet("history", resumed["file"], "--keys", "train/loss")["rows"]
    assert [row["trainer/global_step"] for row in rows] == list(range(2, 8))


def test_the_dashboard_shows_only_what_a_run_logs(sweep):
    job = sweep[0][0]
    (run,) = runs(job)
    pictures = {
        f"test/{path.name.rsplit('_', 2)[0]}" for path in job.glob("wandb/offline-run-*/files/media/images/*/*")
    }
    # The generated videos have no splits.
    known = {*run["history_keys"], *pictures, *flatten(run["config"]), *flatten(config("dataset=jhmdb"))}
    shown = []
    for panel in (panel for section in build_dashboard("me", "tubecnn").sections for panel in section.panels):
        for field in ("metrics", "y", "media_keys", "x", "groupby", "columns"):
            value = getattr(panel, field, None) or []
            shown += [getattr(item, "metric", item) for item in (value if isinstance(value, list) else [value])]
    names = {getattr(item, "name", item) for item in shown}
    assert {"train/loss", "test/confusion", "seed", "schedule.tpn.lr", "trainer/global_step"} < names <= known


def test_one_command_saves_the_dashboard_to_the_users_project(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(Workspace, "save", lambda workspace: None)
    monkeypatch.setattr(Workspace, "url", property(lambda workspace: f"{workspace.entity}/{workspace.project}"))
    command("dashboard", "entity=me", "project=mine", f"output={tmp_path}")
    assert "The dashboard is at me/mine" in capsys.readouterr().out
