import numpy as np
import pytest
import torch

from tests.builders import detector_settings
from tubecnn import C3D
from tubecnn.errors import UserError
from tubecnn.models.checkpoint import load_checkpoint, save_checkpoint
from tubecnn.models.dense import WideLinear
from tubecnn.models.norms import ScaledNorm, Standardize
from tubecnn.models.tcnn import TCNN

SETTINGS = detector_settings()


def test_the_papers_heads_have_the_shapes_of_table_1():
    network = TCNN(C3D(), detector_settings("dataset=jhmdb"), ["a"] * 21).eval()
    refine, shapes = network.tpn.refine, {}
    watched = {"toi-pool2": refine.skip_norm, "toi-pool5": refine.top_norm, "1x1": refine.fuse}
    for name, module in {**watched, "fc6": refine.dense[0], "fc7": refine.dense[2]}.items():
        module.register_forward_hook(lambda _, __, output, name=name: shapes.update({name: tuple(output.shape)}))
    cubes = {"conv2": torch.rand(1, 128, 8, 150, 200), "conv5b": torch.rand(1, 512, 1, 19, 25)}
    with torch.no_grad():
        assert network.tpn.anchors(cubes["conv5b"])[1].shape == (1, 19 * 25 * 12)
        (proposals,) = network.tpn(cubes, [8])
        assert network.recognition(torch.rand(3, 512, 1, 4, 4)).shape == (3, 22)
    assert proposals.boxes.shape == (40, 8, 4)
    assert shapes == {
        "toi-pool2": (1, 40, 8, 128, 8, 8),
        "toi-pool5": (1, 40, 1, 512, 4, 4),
        "1x1": (320, 512, 4, 4),
        "fc6": (320, 4096),
        "fc7": (320, 4096),
    }


@pytest.mark.parametrize(
    ("skip", "frames"), [("conv1", [1]), ("conv2", [1]), ("conv3", [2, 3]), ("conv4", [4, 5, 6, 7])]
)
def test_a_skip_slice_moves_the_boxes_of_its_own_frames(skip, frames):
    network = TCNN(C3D(1 / 8, skip), SETTINGS, ["a"])
    cubes = network.encoder(torch.randn(1, 3, 8, *SETTINGS.clip.size))
    box = torch.tensor([[[10.0, 10, 50, 60]]])
    before = network.tpn.refine(cubes, box)[0]
    layer = network.encoder.description.skip
    cubes[layer][:, :, 1] = torch.rand_like(cubes[layer][:, :, 1])
    assert (network.tpn.refine(cubes, box)[0] != before).any(dim=3)[0, 0].nonzero().flatten().tolist() == frames


@pytest.mark.parametrize("skip", ["none", None, "conv2"])
def test_proposals_are_ranked_inside_the_picture_and_cut_to_the_real_frames(skip):
    network = TCNN(C3D(1 / 8, skip), SETTINGS, ["a"])
    network.tpn.anchors.sizes.uniform_(10, 200)
    with torch.no_grad():
        full, short = network.tpn(network.encoder(torch.randn(2, 3, 8, *SETTINGS.clip.size)), [8, 3])
    assert (full.boxes.shape, short.boxes.shape, short.presence.shape) == ((10, 8, 4), (10, 3, 4), (10, 3))
    assert (np.diff(full.actionness) <= 0).all()
    assert (full.boxes >= 0).all()
    assert (full.boxes[..., 2:] <= SETTINGS.clip.size[::-1]).all()


def test_the_norm_is_l2_with_a_scale_and_survives_zeros():
    maps = torch.randn(3, 4, 2, 2)
    expected = torch.nn.functional.normalize(maps.flatten(1)).view_as(maps) * 4
    torch.testing.assert_close(ScaledNorm()(maps), expected)
    assert not ScaledNorm()(maps * 0).any()


def test_a_clip_length_that_the_encoder_cannot_slice_is_refused():
    with pytest.raises(UserError, match="multiple of 8, not 12"):
        TCNN(C3D(1 / 8), detector_settings("clip.length=12"), ["a"])


def test_a_checkpoint_is_plain_data_and_restores_everything(tmp_path):
    network = TCNN(C3D(1 / 8, "conv3"), SETTINGS, ["a", "b"])
    network.tpn.anchors.sizes.uniform_(10, 50)
    save_checkpoint(network, tmp_path / "model.ckpt")
    content = torch.load(tmp_path / "model.ckpt", weights_only=True)
    assert content["format"] == "tubecnn.checkpoint/1"
    assert "_target_" not in str(content)
    loaded = load_checkpoint(tmp_path / "model.ckpt")
    assert (loaded.classes, loaded.settings) == (("a", "b"), SETTINGS)
    assert loaded.encoder.description == network.encoder.description
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"state_dict": {}}, "not a tubecnn checkpoint"),
        ({"format": "tubecnn.checkpoint/99"}, "Upgrade"),
        ({"format": "tubecnn.checkpoint/1"}, "incomplete"),
        ({"format": "tubecnn.checkpoint/1", "code": torch.nn.ReLU()}, "more than tensors"),
    ],
)
def test_other_files_are_refused_with_their_cause(tmp_path, content, message):
    torch.save(content, tmp_path / "model.ckpt")
    with pytest.raises(UserError, match=message):
        load_checkpoint(tmp_path / "model.ckpt")


def test_standardising_uses_the_statistics_of_training_only():
    norm, data = Standardize((3,)), torch.randn(50, 3) * 4 + 7
    for row in data.split(1):
        assert norm(row).isfinite().all()
    norm.eval()(data * 100)
    torch.testing.assert_close(norm(data), (data - data.mean(0)) / data.std(0, correction=0), atol=1e-3, rtol=0)


def test_moments_are_the_bins_means_and_the_tubes_deviation():
    settings = detector_settings("recognition.reduction=moments", "recognition.bins=2", "recognition.size=1")
    head, top = TCNN(C3D(1 / 8), settings, ["a"]).recognition, torch.rand(6, 64, 1, 1, 1)
    boxes = torch.tensor([0.0, 0, 16, 16]).expand(1, 6, 8, 4)
    merged = head.merge(*head.pool(top, boxes, torch.ones(1, 6, 8, dtype=torch.bool)))
    values = top.flatten(1)
    expected = [values[:3].mean(0), values[3:].mean(0), values.std(0, correction=0)]
    torch.testing.assert_close(merged[0, :, :, 0, 0], torch.stack(expected, dim=1))


def test_trend_adds_a_slope_that_turns_over_when_the_tube_is_played_backwards():
    settings = detector_settings("recognition.reduction=trend", "recognition.size=1")
    head, top = TCNN(C3D(1 / 8), settings, ["a"]).recognition, torch.linspace(1, 3, 6).view(6, 1, 1, 1, 1)
    boxes, present = torch.tensor([0.0, 0, 16, 16]).expand(1, 6, 8, 4), torch.ones(1, 6, 8, dtype=torch.bool)
    for cubes, rise in ((top, 2), (top.flip(0), -2)):
        merged = head.merge(*head.pool(cubes.expand(-1, 64, -1, -1, -1), boxes, present))
        assert merged[0, 0].flatten().tolist() == pytest.approx([2, top.numpy().std(), rise], abs=1e-5)
        assert head(merged).shape == (1, 2)


@pytest.mark.parametrize("rows", [0, 1, 37])
def test_a_wide_layer_infers_what_it_would_give_in_training(rows):
    layer, inputs = WideLinear(2048, 2000), torch.randn(2048, rows).T
    with torch.no_grad():
        inferred = layer(inputs)
    torch.testing.assert_close(inferred, layer(inputs), atol=1e-4, rtol=0)
