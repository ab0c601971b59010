import pytest
import torch

from tests.builders import TINY, train
from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.ops.sampling import Quota, sample_with_quota
from tubecnn.tasks.tpn import TpnModule


def test_the_quota_is_filled_from_each_kind(random):
    anchors = torch.arange(200.0)[:, None] * 10 + torch.tensor([0, 0, 8, 8])
    positive = torch.from_numpy(random.random((3, 200)) < 0.2)
    positive[2] = False
    hard = torch.zeros(3, 20, 4)
    hard[2] = anchors[:20]
    sampled = sample_with_quota(positive, ~positive, anchors, hard, Quota(32, 16, 16))
    assert ((sampled & positive).sum(), (sampled & ~positive).sum()) == (32, 32)
    assert sampled[2, :20].sum() >= 16


@pytest.mark.parametrize(("ratio", "quota"), [(1, (32, 16, 16)), (16, (32, 496, 16))])
def test_the_tpn_starts_on_positive_clips_and_then_meets_the_pool(tmp_path, monkeypatch, ratio, quota):
    batches, losses = {"tpn_init": [], "tpn_update": []}, TpnModule.losses

    def spy(module, batch):
        batches[module.stage.name].append((batch.present.flatten(1).any(1).tolist(), module.quota))
        return losses(module, batch)

    monkeypatch.setattr(TpnModule, "losses", spy)
    options = ["model=tpn", "callbacks=mining", "dataset.unrelated=true", "data.max_videos=8", "schedule.tpn.steps=6"]
    train(*TINY, *options, f"schedule.tpn.negatives={ratio}", f"output={tmp_path}")
    assert batches["tpn_init"] == [([True] * 4, None)] * 6
    assert batches["tpn_update"] == [([True] * 4 + [False] * 2, quota)] * 6
    pool = load_checkpoint(tmp_path / "model.ckpt").notes["hard_negatives"]
    videos = {video.id: video for video in generate_synthetic(12, 3, unrelated=True).split("train")}
    assert [clip["score"] for clip in pool] == sorted((clip["score"] for clip in pool), reverse=True) != []
    assert all(t.stop <= c["start"] or t.start >= c["start"] + 8 for c in pool for t in videos[c["video"]].tubes)
