import json

import pytest
import torch

from tests.builders import TINY, config, detector_settings, train
from tubecnn import C3D
from tubecnn.cli.config import parse
from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.models.tcnn import TCNN
from tubecnn.settings import RunSettings, TcnnTraining
from tubecnn.tasks.assembly import new_network
from tubecnn.tasks.schedule import plan_stages
from tubecnn.tasks.stage import StageModule, rate_factor

PAPER = parse(TcnnTraining, config("dataset=jhmdb"))


def test_the_papers_rate_drops_tenfold_after_30k_steps():
    assert [rate_factor(step, PAPER.schedule.tpn) for step in (0, 29_999, 30_000, 49_999)] == [1, 1, 0.1, 0.1]


def test_a_frozen_encoder_needs_only_the_first_round():
    network = TCNN(C3D(1 / 8, frozen=True), detector_settings(), ["a"])
    stages = plan_stages(PAPER.model.stages, PAPER.schedule, network, parse(RunSettings, config()))
    assert [(stage.name, stage.tune_encoder) for stage in stages] == [("tpn_init", False), ("recognition_init", False)]


def test_each_stage_moves_its_own_head_and_the_last_leaves_the_shared_encoder(tmp_path, monkeypatch):
    before, moved = {}, {}

    def start(module):
        before.update({name: value.clone() for name, value in module.network.named_parameters()})

    def end(module):
        changed = (name for name, value in module.network.named_parameters() if not torch.equal(value, before[name]))
        moved[module.stage.name] = {name.removeprefix("heads.").partition(".")[0] for name in changed}

    monkeypatch.setattr(StageModule, "on_train_start", start)
    monkeypatch.setattr(StageModule, "on_train_end", end)
    train(*TINY, f"output={tmp_path}")
    assert moved == {
        "tpn_init": {"encoder", "tpn"},
        "recognition_init": {"encoder", "recognition"},
        "tpn_update": {"encoder", "tpn"},
        "recognition_final": {"recognition"},
    }


def test_a_short_schedule_learns_to_find_unseen_actors(tmp_path):
    data = ["dataset.train_videos=96", "dataset.test_videos=24", "data.validation=0", "clip.size=[48,64]"]
    train(*data, "model=tpn", "schedule.tpn.steps=400", "logger=csv", f"output={tmp_path}")
    assert json.loads((tmp_path / "metrics.json").read_text())["test/proposal_video_ap_20"] > 0.6


@pytest.mark.parametrize("name", ["cosine", "step"])
def test_warm_up_rises_to_the_peak(name):
    plan = PAPER.schedule.tpn.model_copy(update={"steps": 100, "warmup": 0.04, "decay": name})
    assert [rate_factor(step, plan) for step in range(5)] == pytest.approx([0.25, 0.5, 0.75, 1, 1], abs=0.01)


@pytest.mark.parametrize(("reduction", "bins", "inherited"), [("moments", 2, True), ("trend", 1, False)])
def test_init_keeps_a_classifier_only_if_its_features_mean_the_same(reduction, bins, inherited):
    def settings(reduction, bins):
        return detector_settings(f"recognition.reduction={reduction}", f"recognition.bins={bins}")

    videos = generate_synthetic(1, 1)
    parent = TCNN(C3D(1 / 8), settings("moments", 2), videos.classes)
    child = new_network(parent, settings(reduction, bins), videos, ["tpn_init", "recognition_init"])
    assert child.recognition.dense[0].weight.equal(parent.recognition.dense[0].weight) == inherited
    assert child.tpn.refine.fuse.weight.equal(parent.tpn.refine.fuse.weight)
