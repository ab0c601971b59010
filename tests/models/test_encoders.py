import pytest
import torch
import transformers
from torch import nn
from torch.nn import functional as F

from tubecnn import C3D
from tubecnn.data.frames import FRAMES
from tubecnn.errors import UserError
from tubecnn.models.hub import HubEncoder, build_hub_encoder


@pytest.fixture(params=["c3d", "dinov2", "resnet"])
def encoder(request, tiny_hub_model, tmp_path):
    if request.param == "c3d":
        return C3D(1 / 16)
    if request.param == "dinov2":
        return build_hub_encoder(str(tiny_hub_model), "stage2", "stage1", 2)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16], depths=[1, 1, 1], layer_type="basic")
    transformers.ResNetModel(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_bytes((tiny_hub_model / "preprocessor_config.json").read_bytes())
    return build_hub_encoder(str(tmp_path), "stage3", "stage1")


def test_every_encoder_describes_its_cubes(encoder):
    description = encoder.description
    assert set(encoder(torch.randn(1, 3, 8, 112, 112))) == {description.top, description.skip}
    for name, cube in encoder(torch.randn(2, 3, 8, 112, 224), list(description.cubes)).items():
        geometry = description.cubes[name]
        cells = [side // stride for side, stride in zip((8, 112, 224), geometry.stride, strict=True)]
        assert list(cube.shape) == [2, geometry.channels, *cells]


def test_every_encoder_survives_export(encoder):
    restored = type(encoder).restore(encoder.export())
    clips = {FRAMES: torch.randint(256, (1, 8, 56, 56, 3), dtype=torch.uint8)}
    assert (restored.description, restored.identity()) == (encoder.description, encoder.identity())
    torch.testing.assert_close(restored.encode(clips), encoder.encode(clips), rtol=0, atol=0)


def test_c3d_has_the_shapes_of_table_1():
    with torch.device("meta"):
        encoder = C3D()
        cubes = encoder(torch.empty(1, 3, 8, 300, 400), list(encoder.description.cubes))
    assert {name: tuple(cube.shape[1:]) for name, cube in cubes.items()} == {
        "conv1": (64, 8, 300, 400),
        "conv2": (128, 8, 150, 200),
        "conv3a": (256, 4, 75, 100),
        "conv3b": (256, 4, 75, 100),
        "conv4a": (512, 2, 38, 50),
        "conv4b": (512, 2, 38, 50),
        "conv5a": (512, 1, 19, 25),
        "conv5b": (512, 1, 19, 25),
    }


def test_c3d_equals_the_plain_network_built_from_its_state():
    encoder, clips = C3D(1 / 16), torch.randn(2, 3, 8, 37, 50)
    for name, parameter in encoder.named_parameters():
        if name.endswith("bias"):
            nn.init.normal_(parameter, std=0.1)
    state, x, outputs = list(encoder.state_dict().values()), clips, []
    pools = [(1, 2, 2), 2, None, 2, None, 2, None, None]
    for weight, bias, pool in zip(state[::2], state[1::2], pools, strict=True):
        outputs.append(F.relu(F.conv3d(x, weight, bias, padding=1)))
        x = F.max_pool3d(outputs[-1], pool, ceil_mode=True) if pool else outputs[-1]
    torch.testing.assert_close(encoder(clips), {"conv2": outputs[1], "conv5b": outputs[7]}, atol=1e-4, rtol=1e-4)


def test_c3d_offsets_are_the_centres_of_the_receptive_fields():
    encoder = C3D(1 / 64)
    assert encoder.description.cubes["conv5b"].stride == (8, 16, 16)
    assert encoder.description.cubes["conv5b"].offset == (3.5, 7.5, 7.5)
    assert encoder.description.cubes["conv2"].offset == (0, 0.5, 0.5)


def test_the_hub_encoder_takes_its_preprocessing_from_the_model_and_reads_frames_alone(tiny_hub_model):
    encoder = build_hub_encoder(str(tiny_hub_model), "stage2", None, 2)
    frames = torch.randint(256, (1, 8, 28, 42, 3), dtype=torch.uint8)
    expected = (frames[0, 6] / 255 - torch.tensor([0.5, 0.4, 0.3])) / 0.2
    reference = transformers.Dinov2Backbone.from_pretrained(tiny_hub_model, out_features=["stage2"]).eval()
    expected = reference(expected.permute(2, 0, 1)[None]).feature_maps[0]
    torch.testing.assert_close(encoder.encode({FRAMES: frames})["stage2"][:, :, 3], expected, atol=0.1, rtol=0)


def test_a_checkpoints_config_cannot_name_code_to_fetch(tiny_hub_model):
    data = build_hub_encoder(str(tiny_hub_model), "stage2", None).export()
    data["config"].update(attn_implementation="no-such-kernel", auto_map={"AutoConfig": "no.Such"})
    config = HubEncoder.restore(data).backbone.config
    assert config._attn_implementation == "sdpa"
    assert not hasattr(config, "auto_map")


def test_missing_hub_weights_are_refused(tiny_hub_model):
    data = build_hub_encoder(str(tiny_hub_model), "stage2", None).export()
    del data["state"]["layernorm.weight"]
    with pytest.raises(UserError, match=r"lack layernorm\.weight"):
        HubEncoder.restore(data)


def test_unknown_layers_and_models_are_named(tiny_hub_model, tmp_path):
    with pytest.raises(UserError, match=r"no layer 'conv9'.*conv1"):
        C3D(skip="conv9")
    with pytest.raises(UserError, match=r"no layer 'stage9'.*stem, stage1, stage2"):
        build_hub_encoder(str(tiny_hub_model), "stage9", None)
    with pytest.raises(UserError, match="Cannot load the encoder"):
        build_hub_encoder(str(tmp_path), "stage2", None)


def test_c3d_gradients_are_right_under_mixed_precision_on_a_cpu():
    encoder, clips, gradients = C3D(0.125), torch.randn(2, 3, 8, 64, 96), []
    for mixed in (False, True):
        with torch.autocast("cpu", enabled=mixed):
            loss = encoder(clips)["conv5b"].square().mean()
        gradients.append(torch.autograd.grad(loss, list(encoder.parameters())))
    torch.testing.assert_close(*gradients)
