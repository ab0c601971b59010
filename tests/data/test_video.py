import os

import numpy as np
import pytest

from tests.builders import frame_number, numbered_frames, write_video
from tubecnn import read_video
from tubecnn.data.video import VideoFile, benchmark_decoder
from tubecnn.errors import UserError

DECODERS = sorted({"av", benchmark_decoder()})


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.avi", "mpeg4", {}),
        ("a.avi", "mpeg4", {"bf": "2"}),
        ("a.avi", "libx264", {"bf": "3"}),
        ("a.mp4", "libx264", {}),
    ],
)
def test_both_decoders_give_every_frame_in_order_as_rgb(tmp_path, decoder, name, codec, options):
    path = write_video(tmp_path / name, numbered_frames(40), codec, options=options)
    frames = list(VideoFile(path, decoder).frames())
    assert [frame_number(frame) for frame in frames] == list(range(40))
    assert (frames[0].shape, frames[0].dtype) == ((48, 64, 3), np.uint8)
    np.testing.assert_allclose(frames[5][40, 30], (200, 30, 30), atol=12)


@pytest.mark.parametrize(("name", "width"), [("a.ts", 64), ("a.mp4", 48), ("data:a b.mp4", 64)])
def test_read_video_is_right_where_decord_is_not(tmp_path, name, width):
    frames = list(read_video(write_video(tmp_path / name, numbered_frames(40, width=width))))
    assert [frame_number(frame) for frame in frames] == list(range(40))
    assert frames[0].shape == (48, width, 3)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_frames_come_out_upright(tmp_path, decoder, degrees):
    stored = np.rot90(numbered_frames(6, 64, 128), -degrees // 90, axes=(1, 2))
    frames = list(VideoFile(write_video(tmp_path / "a.mp4", stored, rotation=degrees), decoder).frames())
    assert frames[0].shape == (64, 128, 3)
    assert [frame_number(frame) for frame in frames] == list(range(6))


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("content", [None, b"", b"not a video" * 100])
def test_a_bad_file_is_named(tmp_path, decoder, content):
    if content is not None:
        (tmp_path / "bad.avi").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.avi"):
        list(VideoFile(tmp_path / "bad.avi", decoder).frames())


def test_the_fingerprint_follows_content_and_decoder_not_the_name(tmp_path):
    a, b = tmp_path / "a.avi", tmp_path / "b.avi"
    a.write_bytes(b"one")
    b.write_bytes(b"one")
    assert VideoFile(a).fingerprint() == VideoFile(b).fingerprint()
    assert len({VideoFile(a, decoder).fingerprint() for decoder in DECODERS}) == len(DECODERS)
    b.write_bytes(b"two")
    os.utime(b, (0, 0))
    assert VideoFile(a).fingerprint() != VideoFile(b).fingerprint()
