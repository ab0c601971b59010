"""The benchmark runs, on tiny inputs, and its baselines give the product's results. Nothing here is timed."""

import re
from unittest.mock import Mock

import pytest

from experiments.speed import detection, encoder, linking, scoring, training
from experiments.speed.timing import Row, Setting, side_by_side
from tests.builders import REPOSITORY
from tubecnn.models import dense
from tubecnn.ops import toi_pool

SMALL = ["clip.size=[48,64]", "tpn.hidden=[16]", "recognition.hidden=[16]", "tpn.proposals=4", "tpn.fused_channels=8"]


@pytest.fixture
def setting(tmp_path, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    return Setting(tmp_path, 1)


def difference(row):
    return float(re.search(r"\de[-+]\d+", row.note)[0])


def test_works_take_turns_and_the_ratio_is_the_baselines_time_over_ours():
    calls = []
    _, results = side_by_side([lambda: calls.append("a") or 1, lambda: calls.append("b") or 2], 3)
    assert ("".join(calls), results) == ("ababab", [1, 2])
    assert Row("work", 0.5, 2).cells() == ["work", "500 ms", "2 s", "4.0x", ""]


def test_the_plain_encoder_gives_the_same_cubes_and_gradients(setting, monkeypatch):
    monkeypatch.setattr(encoder, "peak_memory", lambda *_: 0)
    assert difference(*encoder.inference(setting, [(1, 8, 48, 64)])) < 1e-4
    assert difference(*encoder.gradients(setting, (1, 8, 48, 64))) < 1e-2


def test_two_plain_passes_find_the_same_tubes(setting, monkeypatch):
    monkeypatch.setattr(toi_pool, "LARGE_SLICE", 0)
    monkeypatch.setattr(dense, "MANY_WEIGHTS", 0)
    monkeypatch.setattr(toi_pool, "roi_pool", plain := Mock(wraps=toi_pool.roi_pool))
    (row,) = detection.paper(setting, 16, SMALL)
    assert plain.called
    assert re.match(r"[1-9]\d* tubes", row.note)
    assert difference(row) < 1e-3


def test_the_loop_over_detections_gives_the_same_map(setting):
    assert [difference(row) < 1e-9 for row in scoring.mean_average_precision(setting, 6)] == [True, True]


def test_a_checkpoint_is_timed_on_the_frames_that_it_sees(tmp_path, finished):
    (row,) = detection.frames(Setting(tmp_path, 1, finished / "model.ckpt"))
    assert row.note == "4 videos, 800 frames"


def test_training_is_timed_through_the_command_line(setting):
    (row,) = training.steps(setting, [*SMALL, "encoder.width=0.125"])
    assert row.baseline
    assert "50,000 steps" in row.note


def test_linking_is_timed(setting):
    assert ["80 frames" in row.work for row in linking.long_videos(setting, [80])] == [True]
