"""Several ranks, on the CPU with gloo."""

import os
import socket
import subprocess
import sys

import pytest
import torch

from tests.builders import REPOSITORY, TINY, assert_same, command, read, train, weights

ODD = [*TINY, "trainer=cpu", "data.max_videos=3", "callbacks=mining", "recognition.normalize=standard"]
TWO = "trainer.devices=2"


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    """As the one job of a sweep, where Lightning's own launcher goes wrong."""
    folder = tmp_path_factory.mktemp("ranks")
    train("-m", *ODD, TWO, f"output={folder}")
    (job,) = (path.parent for path in folder.rglob("metrics.json"))
    return job


def test_a_checkpoint_scores_the_same_on_one_rank_and_on_two(two_ranks, tmp_path):
    command(
        "evaluate",
        f"checkpoint={two_ranks / 'model.ckpt'}",
        "dataset=synthetic",
        "dataset.test_videos=3",
        f"output={tmp_path}",
    )
    alone, shared = (read(folder, "predictions.json")["videos"] for folder in (tmp_path, two_ranks))
    assert [video["id"] for video in shared] == ["test_0000", "test_0001", "test_0002"]
    for a, b in zip(alone, shared, strict=True):
        assert [t["score"] for t in a["tubes"]] == pytest.approx([t["score"] for t in b["tubes"]], abs=1e-4)
    tested = {key: value for key, value in read(two_ranks, "metrics.json").items() if not key.startswith("val/")}
    assert read(tmp_path, "metrics.json") == pytest.approx(tested, abs=1e-3)
    assert (two_ranks / "train.log").read_text().count("Mined") == 1


def test_two_nodes_train_what_two_ranks_of_one_node_do(two_ranks, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    threads = str(max(1, torch.get_num_threads() // 2))
    shared = {**os.environ, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": threads}
    arguments = [sys.executable, "-m", "src.train", *ODD, "trainer.num_nodes=2", f"output={tmp_path}"]
    nodes = [subprocess.Popen(arguments, cwd=REPOSITORY, env={**shared, "NODE_RANK": rank}) for rank in "01"]
    try:
        assert [node.wait(600) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.kill()
    assert_same(weights(tmp_path), weights(two_ranks))


def test_jdd_fits_the_same_classifier_on_two_ranks(tmp_path):
    options = ["model=jdd", "trainer=cpu", "dataset.train_videos=14", "dataset.test_videos=4", "logger=csv"]
    options += ["data.max_videos=11"]
    train(*options, f"output={tmp_path / 'one'}")
    train(*options, TWO, f"output={tmp_path / 'two'}")
    assert read(tmp_path / "two", "metrics.json") == read(tmp_path / "one", "metrics.json")
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), rtol=1e-2, atol=1e-3)


def test_a_ranks_error_is_one_clear_message(tmp_path):
    with pytest.raises(SystemExit, match=r"^Error: The loss is .* diverged"):
        train(*ODD, TWO, "schedule.tpn.lr=1e30", "schedule.tpn.steps=4", f"output={tmp_path}")


def test_several_nodes_in_a_sweep_are_refused(tmp_path):
    with pytest.raises(SystemExit, match="runs on one node"):
        train("-m", "trainer.num_nodes=2", f"output={tmp_path}")
