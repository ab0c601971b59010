import os
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.builders import TINY, train


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUBECNN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.delenv("WANDB_MODE", raising=False)
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=range(8))
def random(request):
    """Runs a property test on several seeds."""
    torch.manual_seed(request.param)
    return np.random.default_rng(request.param)


@pytest.fixture(scope="session")
def real_jhmdb(real):
    return real("jhmdb")


@pytest.fixture(scope="session")
def tiny_hub_model(tmp_path_factory):
    """A folder laid out like a hub repository, with a two-layer random DINOv2."""
    import transformers

    folder = tmp_path_factory.mktemp("hub")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.2, 0.2]}')
    return folder


@pytest.fixture(scope="session")
def real():
    """Maps a name to its file or folder under TUBECNN_DATA, or skips the test."""

    def find(name):
        path = Path(os.environ.get("TUBECNN_DATA", "data")).resolve() / name
        return path if path.exists() else pytest.skip(f"set TUBECNN_DATA to a folder that holds {name}")

    return find


@pytest.fixture(scope="session")
def finished(tmp_path_factory, _isolated):
    """A tiny run of all four stages."""
    folder = tmp_path_factory.mktemp("run")
    train(*TINY, f"output={folder}")
    return folder
