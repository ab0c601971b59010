import torch

from tests.builders import TINY, train
from tubecnn.callbacks.forecast import forecast
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.tasks.stage import StageModule


def test_a_stage_ends_on_its_best_validated_weights(tmp_path, monkeypatch):
    scores, snapshots = iter([0.2, 0.7, 0.7, 0.5]), []

    def validate(module):
        module.scores = {module.monitor: next(scores)}
        snapshots.append({name: value.clone() for name, value in module.network.state_dict().items()})

    monkeypatch.setattr(StageModule, "on_validation_epoch_end", validate)
    train(*TINY, "model=tpn", "schedule.tpn.steps=7", "schedule.tpn.validations=4", f"output={tmp_path}")
    assert len(snapshots) == 4
    torch.testing.assert_close(load_checkpoint(tmp_path / "model.ckpt").state_dict(), snapshots[2], rtol=0, atol=0)


def test_a_long_cpu_run_is_told_of_the_fast_recipe():
    assert "roughly 23 days" in forecast(10, 200_000)
    assert "experiment=fast" in forecast(10, 200_000)
    assert "roughly 3 minutes" in forecast(0.05, 3600)
    assert "experiment=fast" not in forecast(0.05, 3600)


def test_the_forecast_comes_once_and_covers_every_stage(tmp_path, monkeypatch):
    monkeypatch.setattr("tubecnn.callbacks.forecast.TIMED_SECONDS", 1e-9)
    train(*TINY, f"output={tmp_path}")
    assert (tmp_path / "train.log").read_text().count("steps left") == 1
    assert "the 6 steps left" in (tmp_path / "train.log").read_text()
