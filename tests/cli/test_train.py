import csv
import signal
import subprocess
import sys
from copy import deepcopy
from unittest.mock import Mock

import pytest
import torch
import yaml

from tests.builders import REPOSITORY, TINY, assert_same, config, read, sports1m_state, train, weights, write_jhmdb
from tubecnn import Detector
from tubecnn.cli.config import parse
from tubecnn.cli.run_folder import RunFolder
from tubecnn.data.sources import FrameSource
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.reporting.history import read_history
from tubecnn.settings import DetectorSettings, JddTraining, RunSettings, TcnnTraining
from tubecnn.tasks.stage import StageModule


def test_every_option_of_every_group_composes_into_valid_settings():
    options = [f"{path.parent.name}={path.stem}" for path in REPOSITORY.glob("conf/*/*.yaml")]
    assert len(options) > 10
    options += [
        f"{a} {b}" for a in options for b in options if a.startswith("dataset") and b in ("model=jdd", "model=tpn")
    ]
    for option in options:
        composed = config(*option.split())
        assert parse(RunSettings, composed).seed == 0
        if composed["model"]["name"] == "jdd":
            assert parse(JddTraining, composed).descriptor.features
            assert "tpn" not in composed
        else:
            assert parse(DetectorSettings, composed).clip.length in (8, 16)
            assert parse(TcnnTraining, composed).model.stages


def test_jhmdb_alone_is_the_papers_set_up(monkeypatch):
    monkeypatch.setenv("TUBECNN_DATA", "/datasets")
    composed = config("dataset=jhmdb")
    tpn = composed["schedule"]["tpn"]
    assert composed["dataset"]["root"] == "/datasets/jhmdb"
    assert composed["clip"] == {"length": 8, "size": [300, 400]}
    assert [tpn[key] for key in ("batch", "steps", "lr", "optimizer")] == [4, 50_000, 1e-3, "sgd"]
    assert composed["encoder"]["weights"].endswith("dcc47ddc.pth")
    assert (composed["encoder"]["width"], composed["linking"]["trim"]) == (1, False)


def test_a_run_writes_its_results(finished):
    assert {path.name for path in finished.iterdir() if path.name != ".lock"} == {
        "config.yaml", "csv", "metrics.json", "model.ckpt", "predictions.json", "report.html", "run.json", "train.log"
    }  # fmt: skip
    metrics = read(finished, "metrics.json")
    assert {"test/frame_map_50", "test/video_map_20", "test/video_map_50_95", "test/accuracy"} <= set(metrics)
    assert all(0 <= value <= 1 for value in metrics.values())
    assert [video["id"] for video in read(finished, "predictions.json")["videos"]] == ["test_0000", "test_0002"]
    assert "${" not in (finished / "config.yaml").read_text()
    assert yaml.safe_load((finished / "config.yaml").read_text())["dataset"]["train_videos"] == 12


def test_the_four_stages_log_on_one_step_axis(finished):
    with next(finished.glob("csv/*/metrics.csv")).open() as file:
        rows = list(csv.DictReader(file))

    def steps(column):
        return [int(row["step"]) for row in rows if row[column]]

    assert (steps("train/actionness"), steps("train/class")) == ([0, 1, 4, 5], [2, 3, 6, 7])
    assert (steps("val/proposal_video_ap_50"), steps("val/video_map_50")) == ([2, 6], [4, 8, 8])
    assert steps("test/video_map_50") == [8]


def test_a_seed_repeats_a_run_whatever_the_test_videos_and_workers(finished, tmp_path):
    train(*TINY, "dataset.test_videos=1", "data.workers=1", "data.validation=0.3", f"output={tmp_path / 'a'}")
    assert_same(weights(tmp_path / "a"), weights(finished))
    train(*TINY, "seed=1", f"output={tmp_path / 'b'}")
    assert not torch.equal(weights(tmp_path / "b")["encoder.conv1.weight"], weights(finished)["encoder.conv1.weight"])


@pytest.mark.parametrize(("stage", "step"), [("tpn_init", 0), ("recognition_init", 3), ("recognition_final", 1)])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, stage, step):
    longer = [*TINY, "schedule.recognition.steps=5", "schedule.recognition.validations=3"]
    train(*longer, f"output={tmp_path / 'whole'}")

    def interrupt(module, *_):
        if (module.stage.name, module.global_step) == (stage, step):
            raise OSError("interrupted")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="interrupted"):
        patch.setattr(StageModule, "on_train_batch_start", interrupt)
        train(*longer, f"output={tmp_path / 'broken'}")
    if stage != "tpn_init":
        with pytest.raises(SystemExit, match=r"unfinished run.*resume="):
            train(*longer, f"output={tmp_path / 'broken'}")
    train(f"resume={tmp_path / 'broken'}")
    assert_same(weights(tmp_path / "broken"), weights(tmp_path / "whole"))


def test_a_finished_run_is_never_overwritten(finished):
    before = [(finished / name).read_bytes() for name in ("model.ckpt", "config.yaml")]
    for arguments in ([*TINY, "seed=5", f"output={finished}"], [f"resume={finished}"]):
        with pytest.raises(SystemExit, match="finished"):
            train(*arguments)
    assert [(finished / name).read_bytes() for name in ("model.ckpt", "config.yaml")] == before


def test_each_head_trains_alone_and_recognition_completes_a_tpn(tmp_path):
    train(*TINY, "model=tpn", f"output={tmp_path / 'tpn'}")
    assert all(
        name.startswith(("test/proposal_", "val/proposal_", "protocol/"))
        for name in read(tmp_path / "tpn", "metrics.json")
    )
    train(*TINY, "model=recognition", f"output={tmp_path / 'alone'}")
    assert all("accuracy" in name or "protocol" in name for name in read(tmp_path / "alone", "metrics.json"))
    assert all(
        video["label"] and not video["tubes"] for video in read(tmp_path / "alone", "predictions.json")["videos"]
    )
    train(*TINY, "model=recognition", f"init={tmp_path / 'tpn' / 'model.ckpt'}", f"output={tmp_path / 'both'}")
    assert "test/video_map_50" in read(tmp_path / "both", "metrics.json")
    parent, child = weights(tmp_path / "tpn"), weights(tmp_path / "both")
    assert_same({name: child[name] for name in parent}, parent)


def test_init_fine_tunes_on_other_classes(finished, tmp_path):
    root = write_jhmdb(tmp_path / "jhmdb")
    reader = ["~dataset.train_videos", "~dataset.test_videos", "~dataset.frames", "~dataset.unrelated", "~dataset.seed"]
    reader += ["~dataset.speed"]
    reader += ["dataset._target_=tubecnn.data.datasets.jhmdb.read_jhmdb", f"+dataset.root={root}", "+dataset.split=1"]
    options = [*reader, "debug=smoke", "logger=csv", f"init={finished / 'model.ckpt'}"]
    train(*options, "schedule.tpn.lr=0", "schedule.recognition.lr=0", f"output={tmp_path / 'a'}")
    parent, child = (load_checkpoint(folder / "model.ckpt") for folder in (finished, tmp_path / "a"))
    assert child.classes == ("run", "wave")
    assert_same(child.tpn.state_dict(), parent.tpn.state_dict())
    assert_same(child.recognition.dense[-1].weight[1:], parent.recognition.dense[-1].weight[3:])  # wave, background
    with pytest.raises(SystemExit, match="tpn head in init= does not fit"):
        train(*options, "tpn.channels=8", f"output={tmp_path / 'b'}")


def test_the_fast_recipe_tests_with_the_code_that_users_call(tmp_path, tiny_hub_model):
    root = write_jhmdb(tmp_path / "jhmdb", frames=19)
    encoder = [f"encoder.name={tiny_hub_model}", "encoder.top=stage2", "encoder.skip=stage1"]
    train("experiment=jhmdb_fast", f"dataset.root={root}", *encoder, "debug=smoke", "logger=csv", f"output={tmp_path}")
    video = read(tmp_path, "predictions.json")["videos"][0]
    found = Detector.load(tmp_path / "model.ckpt")(tmp_path / video["path"], min_score=0)
    assert [(t.label, t.start, len(t)) for t in found] == [
        (t["label"], t["start"], len(t["boxes"])) for t in video["tubes"]
    ]
    assert [t.score for t in found] == pytest.approx([t["score"] for t in video["tubes"]], abs=1e-5)
    assert found[0].boxes.tolist()[-1] == pytest.approx(video["tubes"][0]["boxes"][-1], abs=0.01)


def test_the_papers_model_runs_on_real_clips(tmp_path, real_jhmdb):
    torch.save(sports1m_state("mmaction"), tmp_path / "c3d.pth")
    small = ["clip.size=[60,80]", "data.max_videos=1", "tpn.proposals=4", "schedule.tpn.batch=2"]
    source = ["dataset=jhmdb", f"dataset.root={real_jhmdb}", f"encoder.weights={tmp_path / 'c3d.pth'}"]
    train(*source, *small, "debug=smoke", "logger=csv", f"output={tmp_path}")
    (video,) = read(tmp_path, "predictions.json")["videos"]
    assert {len(tube["boxes"]) for tube in video["tubes"]} == {video["frames"]}
    (tmp_path / "model.ckpt").unlink()  # half a gigabyte


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["datset=jhmdb"], "Did you mean dataset"),
        (["dataset=jhmdb", "dataset.rot=x"], "Did you mean dataset.root"),
        (["dataset=hmdb"], "(?s)Could not find 'dataset/hmdb'.*jhmdb"),
        (["dataset=jhmdb", "dataset.root=nowhere"], "(?s)no folder nowhere.*puppet_mask"),
        (["dataset=jhmdb", "dataset.split=4"], r"dataset\.split=4"),
        (["schedule.tpn.steps=many"], r"schedule\.tpn\.steps='many'"),
        (["clip.size=[8,80]"], r"clip\.size\.0=8"),
        (["init=absent.ckpt"], r"init='absent\.ckpt'"),
        (["seed=a(b"], "Cannot parse"),
        (["my_videos"], "'my_videos' needs a key"),
        (["dataset.root=my_videos"], "add dataset=custom"),
        (["seed=0,1"], "multirun"),
        (["model.stages=[tpn_init,recognition_final]"], r"model\.stages="),
        ([*TINY[:-1], "logger.wandb.mode=offlin"], "Cannot start WandbLogger"),
        ([*TINY, "encoder.skip=conv7"], "no layer 'conv7'"),
        ([*TINY, "trainer.accelerator=abacus"], "Bad trainer setting"),
        ([*TINY, "trainer=cpu", "trainer.devices=0"], r"trainer\.devices=0"),
        (["objective=test/accuracy"], "must optimise a validation metric"),
        (["trainer.num_nodes=2"], "needs MASTER_ADDR"),
        (["dataset.classes=[wav]"], "Did you mean wave"),
        ([*TINY, "+trainer.max_steps=3"], r"trainer\.max_steps cannot be set"),
        ([*TINY, "schedule.tpn.lr=1e30", "schedule.tpn.steps=4"], "diverged"),
    ],
)
def test_a_mistake_gets_one_clear_message(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        train(*arguments, f"output={tmp_path}")


def test_test_videos_are_not_read_until_training_is_over(tmp_path, monkeypatch):
    events = []

    def spy(name):
        original = getattr(FrameSource, name)
        monkeypatch.setattr(
            FrameSource, name, lambda s, video, *a: events.append(video.split) or original(s, video, *a)
        )

    spy("read")
    spy("stream")
    monkeypatch.setattr(StageModule, "on_fit_end", lambda _: events.append("stage ends"))
    train(*TINY, f"output={tmp_path}")
    assert events[-3:] == ["stage ends", "test", "test"]
    assert set(events[:-3]) == {"train", "val", "stage ends"}


def test_mixed_precision_runs_every_stage(tmp_path):
    train(*TINY, "trainer.precision=bf16-mixed", f"output={tmp_path}")
    assert all(value.isfinite().all() for value in weights(tmp_path).values())


def test_a_terminated_run_fails_and_says_how_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(StageModule, "on_train_batch_start", lambda *_: signal.raise_signal(signal.SIGTERM))
    previous = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match=r"terminated.*resume="):
        train(*TINY, f"output={tmp_path}")
    signal.signal(signal.SIGTERM, previous)


def test_an_interrupted_run_fails_and_says_how_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(StageModule, "on_train_batch_start", Mock(side_effect=KeyboardInterrupt))
    previous = signal.getsignal(signal.SIGINT)
    with pytest.raises(SystemExit, match="130"):
        train(*TINY, f"output={tmp_path}")
    signal.signal(signal.SIGINT, previous)
    assert f"resume={tmp_path}" in (tmp_path / "train.log").read_text()


def test_init_scales_anchors_to_a_new_size_and_keeps_an_untrained_tpn_as_it_was(finished, tmp_path):
    options = [*TINY, f"init={finished / 'model.ckpt'}", "clip.size=[32,192]"]
    train(*options, "model=tpn", f"output={tmp_path / 'a'}")
    key = "heads.tpn.anchors.sizes"
    assert_same(weights(tmp_path / "a")[key], weights(finished)[key] * torch.tensor([2, 0.5]))
    with pytest.raises(SystemExit, match="tpn head in init= does not fit"):
        train(*options, "model=recognition", f"output={tmp_path / 'b'}")


def test_a_run_records_its_commit_and_packages(finished):
    record = read(finished, "run.json")
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, capture_output=True, text=True).stdout.strip()
    assert record["commit"] == (head or None)
    assert torch.__version__.startswith(record["packages"]["torch"].partition("+")[0])
    assert record["groups"]["encoder"] == "c3d_narrow"


KILLER = """
import os, signal, sys
from tests.builders import train
from tubecnn.tasks.stage import StageModule

def kill(module, *_, stage=sys.argv[1]):
    if (module.stage.name, module.global_step) == (stage, 3):
        os.kill(os.getpid(), signal.SIGKILL)

StageModule.on_train_batch_start = kill
train(*sys.argv[2:])
"""


def test_a_run_killed_in_every_stage_ends_on_the_same_weights_and_pool(tmp_path):
    steps = [f"schedule.{head}.{item}" for head in ("tpn", "recognition") for item in ("steps=4", "validations=2")]
    options = [*TINY, *steps, "callbacks=mining", "data.max_videos=4"]
    train(*options, f"output={tmp_path / 'whole'}")
    arguments = [*options, f"output={tmp_path / 'killed'}"]
    for stage in ("tpn_init", "recognition_init", "tpn_update", "recognition_final"):
        result = subprocess.run([sys.executable, "-c", KILLER, stage, *arguments], cwd=REPOSITORY)
        assert result.returncode == -signal.SIGKILL
        arguments = [f"resume={tmp_path / 'killed'}"]
    train(*arguments)
    assert_same(weights(tmp_path / "killed"), weights(tmp_path / "whole"))
    killed, whole = (load_checkpoint(tmp_path / name / "model.ckpt").notes for name in ("killed", "whole"))
    assert killed == whole
    assert whole["hard_negatives"]
    assert read(tmp_path / "killed", "metrics.json") == read(tmp_path / "whole", "metrics.json")
    assert len(read(tmp_path / "killed", "run.json")["resumed"]) == 4
    starts = {"a": 0, "b": 4, "c": 8, "d": 12}
    assert read_history(tmp_path / "killed/csv", starts) == read_history(tmp_path / "whole/csv", starts) != {}


def test_a_run_and_checkpoint_of_0_1_0_lack_the_later_settings_and_open_as_they_were(finished, tmp_path):
    new = RunFolder(finished).read_config()
    old, content = deepcopy(new), torch.load(finished / "model.ckpt")
    del old["linking"]["link_cost"], old["dataset"]["speed"], content["settings"]["linking"]["link_cost"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(old))
    torch.save(content, tmp_path / "model.ckpt")
    assert RunFolder(tmp_path).holds(new)
    assert not RunFolder(tmp_path).holds({**new, "linking": {**new["linking"], "link_cost": 0.5}})
    assert Detector.load(tmp_path / "model.ckpt").settings == Detector.load(finished / "model.ckpt").settings
