import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch

from tests.builders import C3D_KEYS, detector_settings, sports1m_state
from tubecnn.errors import UserError
from tubecnn.models.sports1m import build_c3d
from tubecnn.models.tcnn import TCNN

PIXEL = torch.tensor([10, 20, 30], dtype=torch.uint8).view(1, 1, 1, 1, 3)


def saved(path, state):
    torch.save(state, path)
    return str(path)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("mmaction", [10 - 104, 20 - 117, 30 - 128]),
        ("davidea", [30 - 90.25, 20 - 97.66, 10 - 101.41]),
        ("jfzhang", [30 - 90, 20 - 98, 10 - 102]),
    ],
)
def test_each_layout_loads_with_its_own_preprocessing(tmp_path, layout, expected):
    state = sports1m_state(layout)
    encoder = build_c3d(saved(tmp_path / "c3d.pth", state))
    loaded = [*encoder.state_dict().values(), *(tensor for pair in encoder.dense_layers for tensor in pair)]
    for ours, theirs in zip(loaded, state.values(), strict=True):
        assert torch.equal(ours, theirs)
    assert encoder.preprocess(PIXEL).flatten().tolist() == pytest.approx(expected)


def test_wrapped_keys_load_and_preprocessing_can_be_overridden(tmp_path):
    state = {"meta": {}, "state_dict": {f"backbone.{k}": v for k, v in sports1m_state("mmaction").items()}}
    encoder = build_c3d(saved(tmp_path / "c3d.pth", state), order="bgr", mean=(1, 2, 3))
    assert encoder.conv5b.bias[0].item() == pytest.approx(0.07)
    assert encoder.preprocess(PIXEL).flatten().tolist() == [29, 18, 7]


def test_both_heads_start_from_fc6_and_fc7(tmp_path):
    encoder = build_c3d(saved(tmp_path / "c3d.pth", sports1m_state("davidea")))
    network = TCNN(encoder, detector_settings("dataset=jhmdb"), ["a"])
    for dense in (network.tpn.refine.dense, network.recognition.dense):
        assert [dense[0].bias[0].item(), dense[2].bias[0].item()] == pytest.approx([0.08, 0.09])


@pytest.mark.parametrize("layout", C3D_KEYS)
def test_a_missing_or_misshapen_key_is_named_with_the_alternatives(tmp_path, layout):
    state = sports1m_state(layout)
    key = list(state)[7]
    for broken in ({**state, key: torch.zeros(3)}, {name: state[name] for name in state if name != key}):
        with pytest.raises(UserError, match=f"(?s){key}.*encoder.weights=null"):
            build_c3d(saved(tmp_path / "c3d.pth", broken))


def test_bad_files_never_give_a_random_start(tmp_path):
    (tmp_path / "page.pth").write_text("<html>Sign in</html>")
    saved(tmp_path / "module.pth", torch.nn.ReLU())
    saved(tmp_path / "list.pth", [1])
    saved(tmp_path / "other.pth", {"layer.weight": torch.zeros(1)})
    for name in ("absent.pth", "page.pth", "module.pth", "list.pth", "other.pth"):
        with pytest.raises(UserError, match=f"(?s){name}.*encoder.weights=null"):
            build_c3d(str(tmp_path / name))
    with pytest.raises(UserError, match="width=1 only"):
        build_c3d(str(tmp_path / "other.pth"), width=0.5)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TUBECNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_checked_and_kept(tmp_path, server):
    file = tmp_path / "c3d.pth"
    saved(file, sports1m_state("mmaction"))
    file = file.rename(tmp_path / f"c3d-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}.pth")
    first = build_c3d(f"{server}/{file.name}")
    file.rename(tmp_path / "c3d-00000000.pth")
    assert torch.equal(build_c3d(f"{server}/{file.name}").conv1.weight, first.conv1.weight)

    (tmp_path / "page.pth").write_text("<html>Sign in</html>")
    for name, cause in [("c3d-00000000.pth", "hash"), ("absent.pth", "404"), ("page.pth", "not a checkpoint")]:
        with pytest.raises(UserError, match=f"(?s)Cannot download.*{cause}.*experiment=fast"):
            build_c3d(f"{server}/{name}")
    assert len(list((tmp_path / "cache" / "weights").glob("*.pth"))) == 1
