import csv
import json
import statistics
import subprocess
import sys

import pytest
import yaml

from tests.builders import REPOSITORY, TINY, command, read, train
from tubecnn.cli.job_names import job_name

JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
QUICK = [*TINY, "model=tpn", "data.max_videos=1"]


def jobs(folder, name="metrics.json"):
    return sorted(path.parent for path in folder.glob(f"*/{name}"))


def test_a_jobs_name_follows_its_settings_and_is_safe_to_type():
    assert job_name(["seed=1", "dataset.split=2", "output=a"]).startswith("seed-1_split-2_")
    assert job_name(["a=1", "b=2"])[-8:] == job_name(["b=2", "a=1", "output=c"])[-8:] != job_name(["a=2", "b=1"])[-8:]
    assert job_name(["seed=1", "callbacks.gpu.jobs_per_gpu=2", "logger=csv", "objective=auto"]) == job_name(["seed=1"])
    name = job_name(["seed=0", f"dataset.root='../é {'x' * 300}'"])
    assert name.startswith("seed-0_")
    assert len(name) < 20


def test_a_failed_job_is_logged_at_once_and_a_rerun_does_only_what_is_left(tmp_path, capsys):
    with pytest.raises(SystemExit, match=r"(?s)1 of 2 jobs failed.*seed=-1"):
        train("-m", *QUICK, "seed=-1,0", f"output={tmp_path}")
    said = capsys.readouterr().out
    assert said.index("Job failed: Bad setting seed=-1") < said.index("Stage 1")
    (first,) = jobs(tmp_path)
    stamp = (first / "model.ckpt").stat().st_mtime_ns
    train("-m", *QUICK, "seed=1,0", f"output={tmp_path}")
    said = capsys.readouterr().out
    assert (said.count("Stage 1"), said.count("Skipping"), "2 of 2 jobs finished" in said) == (1, 1, True)
    (first / "config.yaml").write_text((first / "config.yaml").read_text().replace("anchors: 12", "anchors: 9"))
    with pytest.raises(SystemExit, match=r"finished run with tpn\.anchors=9"):
        train("-m", *QUICK, "seed=0", f"output={tmp_path}")
    assert (first / "model.ckpt").stat().st_mtime_ns == stamp


@pytest.mark.parametrize("launcher", [[*JOBLIB, "data.workers=1"], ["hydra/launcher=submitit_local"]])
def test_parallel_launchers_finish_the_sound_jobs_and_report_the_rest(tmp_path, launcher):
    arguments = [sys.executable, "-m", "src.train", "-m", *launcher, *QUICK, "seed=0,-1,1", f"output={tmp_path}"]
    result = subprocess.run(arguments, cwd=REPOSITORY, capture_output=True, text=True)
    assert (result.returncode, "1 of 3 jobs failed" in result.stderr) == (1, True), result.stderr
    assert "Traceback" not in result.stderr
    assert [yaml.safe_load((job / "config.yaml").read_text())["seed"] for job in jobs(tmp_path)] in ([0, 1], [1, 0])


def test_a_search_of_two_rank_jobs_under_joblib_finds_the_models_own_objective(tmp_path):
    search = [
        "search=optuna",
        "hydra.sweeper.n_trials=1",
        "tpn.proposals=choice(3,4)",
        "trainer=cpu",
        "trainer.devices=2",
    ]
    arguments = [sys.executable, "-m", "src.train", *JOBLIB, *search, *QUICK, f"output={tmp_path}"]
    subprocess.run(arguments, cwd=REPOSITORY, check=True, timeout=600)
    (job,) = jobs(tmp_path)
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())["best_value"]
    assert best == read(job, "metrics.json")["val/proposal_video_ap_50_95"]


def test_optuna_maximises_a_validation_metric_and_survives_a_failed_trial(tmp_path):
    search = ["search=optuna", "objective=val/proposal_temporal_ap_30", "hydra.sweeper.n_trials=4"]
    with pytest.raises(SystemExit, match="jobs failed"):
        train(*search, *QUICK, "tpn.proposals=choice(0,3)", "schedule.tpn.lr=interval(1e-4,1e-2)", f"output={tmp_path}")
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())
    assert best["best_params"]["tpn.proposals"] == 3
    assert best["best_value"] == max(read(job, "metrics.json")["val/proposal_temporal_ap_30"] for job in jobs(tmp_path))


def test_compare_groups_by_settings_and_averages_seeds_and_splits(finished, tmp_path, capsys):
    values = {
        ("=cmd|x", 0, 1): 0.2,
        ("=cmd|x", 1, 1): 0.4,
        ("=cmd|x", 0, 2): 0.9,
        ("plain", 0, 1): 0.5,
        ("plain", 5, 1): None,
    }
    for index, ((name, seed, split), value) in enumerate(values.items()):
        (folder := tmp_path / "runs" / str(index)).mkdir(parents=True)
        config = yaml.safe_load((finished / "config.yaml").read_text())
        config.update(seed=seed, output=str(folder), dataset={"split": split, "root": name})
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "run.json").write_bytes((finished / "run.json").read_bytes())
        if value is not None:
            (folder / "metrics.json").write_text(json.dumps({"test/accuracy": value}))
    command("compare", f"runs={tmp_path / 'runs'}", f"output={tmp_path}")
    said = capsys.readouterr().out
    assert ["=cmd|x", "3", "50.0", "±", "36.1"] in [line.split() for line in said.splitlines()]
    assert "1 runs have not finished" in said
    assert "not like for like" in said
    with (tmp_path / "comparison.csv").open() as file:
        header, first, second = csv.reader(file)
    assert header == ["dataset.root", "runs", "test/accuracy mean", "test/accuracy std"]
    assert (first[0], float(first[3])) == ("'=cmd|x", pytest.approx(statistics.stdev([0.2, 0.4, 0.9])))
    assert second == ["plain", "1", "0.5", ""]
    assert r"| =cmd\|x | 3 | 50.0 ± 36.1 |" in (tmp_path / "comparison.md").read_text("utf-8")
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")
