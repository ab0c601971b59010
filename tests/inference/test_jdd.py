from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torchvision.ops import roi_align

from tests.builders import config, record
from tubecnn import C3D
from tubecnn.cli.config import parse
from tubecnn.data.cache import ArrayCache
from tubecnn.data.frames import resize
from tubecnn.data.joint_samples import JointSamples
from tubecnn.errors import UserError
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.joints import estimate_joints
from tubecnn.models.clip_head import ClipHead
from tubecnn.models.hub import build_hub_encoder
from tubecnn.models.jdd import JDD
from tubecnn.settings import JddTraining
from tubecnn.structures import Annotations, Joints

NAMES = ("head", "left_hand", "right_hand")


@dataclass
class Noise:
    count: int
    mirrored: bool = False
    path = None

    def frames(self):
        frames = np.random.default_rng(0).integers(256, size=(self.count, 60, 80, 3), dtype=np.uint8)
        yield from frames[:, :, ::-1] if self.mirrored else frames

    def fingerprint(self):
        return repr(self)


def video(frames=27):
    points = np.random.default_rng(1).uniform((-5, -5), (85, 65), (frames, 3, 2))
    return record(width=80, height=60, frames=frames, footage=Noise(frames), joints=Joints.all_visible(points))


def network(*overrides, encoder=None):
    settings = parse(JddTraining, config("dataset=penn_action", *overrides)).descriptor
    torch.manual_seed(0)
    return JDD(encoder or C3D(1 / 16), settings, ["a", "b"], NAMES).eval()


@pytest.fixture
def describe(tmp_path):
    return lambda model: Describer(model, model.source(ArrayCache(tmp_path, 10**9)))


def test_the_descriptor_follows_the_paper_step_by_step(describe):
    model, sample = network(), video()
    frames = np.stack([resize(frame, (128, 171))[8:120, 29:141] for frame in sample.footage.frames()])
    clips = []
    for start in (0, 8, 11):
        with torch.no_grad():
            cube = model.encoder(model.encoder.preprocess(torch.tensor(frames[None, start : start + 16])))["conv5b"][0]
        for t in range(16):
            for x, y in sample.joints.points[start + t]:
                column, row = x * 171 / 80 - 29 - 0.5, y * 128 / 60 - 8 - 0.5
                column, row = (int(np.clip(round((value - 7.5) / 16), 0, 6)) for value in (column, row))
                clips.append(cube[:, round((t - 3.5) / 8), row, column])
    expected = F.normalize(torch.stack(clips).view(3, -1).mean(dim=0), dim=0)
    assert len(expected) == 32 * 16 * 3
    torch.testing.assert_close(describe(model)(sample, 0)[0], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("frames", [1, 15, 40])
def test_every_feature_has_its_size_and_unit_length_at_any_video_length(describe, frames):
    sizes = {
        "cube:conv4b": 32 * 27 * 48,
        "flat:top": 32 * 2 * 49,
        "max:conv4b": 32 * 4,
        "box:top": 32 * 2 * 16,
        "coordinates": 96,
        "fc7": 5,
    }
    model = network(f"model.features=[{','.join(sizes)}]")
    model.heads["clip"] = ClipHead(32, [20, 5], 2).eval()
    describer = describe(model)
    for index, size in enumerate(sizes.values()):
        descriptor = describer(video(frames), index)
        assert descriptor.shape == (1, size)
        assert descriptor.norm().item() == pytest.approx(1, abs=1e-3)


def test_pool5_is_that_of_the_public_ports():
    head, top = ClipHead(2, [4, 3], 2), torch.randn(1, 2, 2, 7, 7)
    expected = head.dense[0](F.max_pool3d(top, 2, 2, padding=(0, 1, 1)).flatten(1)).relu()
    torch.testing.assert_close(head(top, "fc6"), expected)


def test_hidden_and_offscreen_joints_are_kept_or_zeroed_as_asked(describe):
    points = np.tile(np.float32([[40, 30], [2, 30], [30, 20]]), (16, 1, 1))  # the crop cuts off the second
    sample = replace(video(16), joints=Joints(points, np.tile([True, True, False], (16, 1))))
    for override, expected in [
        ("seed=0", [1, 1, 1]),
        ("model.offscreen=zero", [1, 0, 1]),
        ("model.invisible=zero", [1, 1, 0]),
    ]:
        assert describe(network(override))(sample, 0).view(16, 3, -1).any(dim=2).all(dim=0).tolist() == expected


def test_a_flip_equals_describing_the_mirrored_video(describe, tiny_hub_model):
    encoder = build_hub_encoder(str(tiny_hub_model), "stage2", "stage1", 2)
    model = network("experiment=jdd_fast", "clip.size=[56,70]", encoder=encoder)
    sample = video()
    points = (sample.joints.points * (-1, 1) + (80, 0))[:, [0, 2, 1]]
    mirrored = replace(sample, footage=Noise(27, mirrored=True), joints=Joints.all_visible(points))
    for index in range(len(model.features)):
        flipped = describe(model)(sample, index, flip=True)
        torch.testing.assert_close(flipped, describe(model)(mirrored, index), atol=2e-3, rtol=0)
        assert (flipped - describe(model)(sample, index)).abs().max() > 0.01


def test_descriptors_are_cached_but_never_stale(describe, monkeypatch):
    sample, retrained = video(), network()
    retrained.encoder.conv5b.bias.data += 1
    first = describe(network())(sample, 0)
    others = [
        describe(network(change))(sample, 0)
        for change in ("model.mapping=ratio", "model.clips=three", "model.crop=[96,96]")
    ]
    others += [
        describe(retrained)(sample, 0),
        describe(network())(replace(sample, joints=Joints.all_visible(sample.joints.points + 9)), 0),
    ]
    assert not any(torch.equal(first, other) for other in others)
    monkeypatch.setattr(Describer, "_pool", None)
    assert torch.equal(describe(network("model.features=[pose,point:conv5b]"))(sample, 1), first)


def test_estimates_return_to_the_videos_pixels_and_frames(tmp_path, monkeypatch):
    model = network("encoder.skip=conv3", encoder=C3D(1 / 16, "conv3"))
    model.add_joint_head()
    sample = replace(video(21), split="train", label="a")
    path = np.stack([30 + np.arange(21), 40 - np.arange(21) / 2], axis=1)[:, None].repeat(3, axis=1)
    source = model.source(ArrayCache(tmp_path, 10**9))
    # What a perfect head would say for slices centred on frames 0.5, 2.5, ...
    times = torch.arange(0.5, 32, 2).view(2, 8, 1).expand(2, 8, 3)
    perfect = torch.stack([(30 + times) * 171 / 80 - 29, (40 - times / 2) * 128 / 60 - 8], dim=3)
    monkeypatch.setattr(model.joint_head, "locate", lambda _: perfect)
    np.testing.assert_allclose(estimate_joints(model, source, sample).points[1:19], path[1:19], atol=1e-3)

    annotations = Annotations(
        ("a",), (replace(sample, frames=16, footage=Noise(16), joints=Joints.all_visible(path[:16])),), NAMES
    )
    target = JointSamples(annotations, source, model.size, flip=False)[0, 0].points
    torch.testing.assert_close((target[::2] + target[1::2]) / 2, perfect[0], atol=1e-3, rtol=0)


def test_unknown_layers_and_missing_dense_weights_are_named():
    with pytest.raises(UserError, match=r"point:conv9.*conv1, conv2"):
        network("model.features=[point:conv9]")
    with pytest.raises(UserError, match="Sports-1M"):
        network("model.features=[fc6]").add_clip_head(2)


def test_the_box_feature_is_roi_align_around_the_visible_joints(describe):
    model = network("model.features=[box:conv2]", "model.crop=null", "clip.size=[60,80]", "model.invisible=zero")
    points = np.tile(np.float32([[20, 10], [60, 50], [0, 0]]), (16, 1, 1))
    sample = replace(video(16), joints=Joints(points, np.tile([True, True, False], (16, 1))))
    with torch.no_grad():
        cube = model.encoder(model.encoder.preprocess(torch.tensor(np.stack(list(sample.footage.frames()))[None])))[
            "conv2"
        ]
    expected = roi_align(cube[0].transpose(0, 1), [torch.tensor([[16.0, 6, 64, 54]])] * 16, 4, 0.5, 2, aligned=True)
    torch.testing.assert_close(describe(model)(sample, 0), F.normalize(expected.view(1, -1)), atol=1e-4, rtol=1e-3)
