from dataclasses import replace

import pytest
import torch

from tests.builders import frame_number, numbered_frames, record, write_video
from tubecnn import C3D
from tubecnn.data.cache import ArrayCache
from tubecnn.data.frames import FRAMES
from tubecnn.data.sources import FeatureSource, FrameSource
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.models.hub import build_hub_encoder
from tubecnn.settings import ClipSettings
from tubecnn.structures import Preprocessing

CLIP = ClipSettings(length=8, size=(56, 112))


@pytest.fixture
def video(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered_frames(20))
    return record(width=64, height=48, frames=20, footage=VideoFile(path))


@pytest.fixture(params=[0, 10**9], ids=["uncached", "cached"])
def cache(tmp_path, request):
    return ArrayCache(tmp_path / "cache", request.param)


def features(cache, encoder, clip=CLIP):
    return FeatureSource(cache, clip, encoder.description, encoder.encode, encoder.identity())


def test_clips_hold_the_right_frames_and_pad_with_zeros(cache, video):
    encoder = C3D(1 / 16, preprocessing=Preprocessing((90, 98, 102), order="bgr"))
    source = FrameSource(cache, CLIP, encoder.description)
    clips = source.read(video, [3, 16], False, [])[FRAMES]
    assert [frame_number(frame) for frame in clips.flatten(0, 1).numpy()[:12]] == [*range(3, 11), *range(16, 20)]
    assert not encoder.preprocess(clips)[1, :, 4:].any()
    assert torch.equal(source.read(video, [3, 16], True, [])[FRAMES], clips.flip(3))
    (batch,) = source.stream(video)
    assert batch.lengths == [8, 8, 4]
    assert torch.equal(batch.inputs[FRAMES][2], clips[1])


@pytest.mark.parametrize("step", [1, 2, 4])
def test_cached_features_equal_those_computed_from_frames(cache, video, tiny_hub_model, step):
    encoder = build_hub_encoder(str(tiny_hub_model), "stage2", "stage1", step)
    frames, cached, layers = (
        FrameSource(cache, CLIP, encoder.description),
        features(cache, encoder),
        ["stage1", "stage2"],
    )
    with torch.no_grad():
        for a, b in zip(frames.stream(video), cached.stream(video), strict=True):
            assert a.lengths == b.lengths
            torch.testing.assert_close(encoder.encode(a.inputs), encoder.encode(b.inputs), rtol=0, atol=0)
        for flip in (False, True):
            a, b = (encoder.encode(source.read(video, [4, 16], flip, layers)) for source in (frames, cached))
            torch.testing.assert_close(a, b, rtol=0, atol=0.05)


def test_everything_that_shapes_features_changes_their_key(tmp_path, video, tiny_hub_model):
    cache = ArrayCache(tmp_path / "cache", 10**9)

    def encoder(skip="stage1", step=2):
        return build_hub_encoder(str(tiny_hub_model), "stage2", skip, step)

    def key(source, footage=video.footage):
        return source.recipes(replace(video, footage=footage), flip=False)[0].key

    retrained, renormalised = encoder(), encoder()
    next(retrained.parameters()).data += 1
    renormalised.description = replace(renormalised.description, preprocessing=Preprocessing((0, 0, 0)))
    base = features(cache, encoder())
    keys = [
        *(recipe.key for recipe in base.recipes(video, flip=True)),
        key(base, VideoFile(write_video(tmp_path / "b.mp4", numbered_frames(20)[::-1]))),
        key(features(cache, encoder(), ClipSettings(length=8, size=(112, 56)))),
        *(key(features(cache, other)) for other in (encoder(skip="stem"), encoder(step=4), retrained, renormalised)),
    ]
    assert len(set(keys)) == len(keys)
    assert key(features(cache, encoder())) == keys[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"frames": 25}, "has 20 frames.*for 25"), ({"frames": 15}, "has 20 frames.*for 15"), ({"width": 99}, "is 64x48")],
)
def test_footage_that_its_annotations_do_not_describe_is_refused(cache, video, change, message):
    with pytest.raises(UserError, match=message):
        list(FrameSource(cache, CLIP, C3D(1 / 16).description).stream(replace(video, **change)))


def test_a_replaced_video_is_decoded_again(tmp_path, video):
    source = FrameSource(ArrayCache(tmp_path / "cache", 10**9), CLIP, C3D(1 / 16).description)
    assert frame_number(source.read(video, [0], False, [])[FRAMES][0, 0].numpy()) == 0
    write_video(video.footage.path, numbered_frames(20)[::-1])
    assert frame_number(source.read(video, [0], False, [])[FRAMES][0, 0].numpy()) == 19
