"""Whatever wrote a video, each frame comes once, upright, in order and at its time."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.builders import frame_number, numbered_frames, write_pictures, write_video
from tubecnn import read_video
from tubecnn.data.decoding import decode
from tubecnn.data.video import VideoFile, timed_frames
from tubecnn.errors import UserError

ENCODINGS = [
    ("a.mp4", "libx264", "yuv420p", {"bf": "3", "x264-params": "open-gop=1:keyint=8"}),
    ("a.mp4", "libx264", "yuv444p", {}),
    ("a.mov", "libx265", "yuv420p10le", {"x265-params": "log-level=none"}),
    ("a.mov", "prores_ks", "yuv422p10le", {}),
    ("a.mkv", "libsvtav1", "yuv420p", {}),
    ("a.webm", "libvpx-vp9", "yuv420p", {}),
    ("a.mts", "libx264", "yuv420p", {"flags": "+ildct"}),
    ("a.mpg", "mpeg2video", "yuv420p", {"bf": "2"}),
    ("a.avi", "libx264", "yuv420p", {"bf": "3"}),
    ("a.avi", "mjpeg", "yuvj422p", {}),
    ("a.wmv", "wmv2", "yuv420p", {}),
    ("a.flv", "flv", "yuv420p", {}),
    ("a.h264", "libx264", "yuv420p", {}),
    ("a.gif", "gif", "rgb8", {}),
]


def numbers(path):
    return [frame_number(frame) for frame in read_video(path)]


@pytest.mark.parametrize(("name", "codec", "pixels", "options"), ENCODINGS)
def test_every_encoding(tmp_path, name, codec, pixels, options):
    path = write_video(tmp_path / name, numbered_frames(40, 64, 128), codec, pixels, options)
    assert numbers(path) == list(range(40))
    times = np.array([frame.time for frame in decode(path)])
    np.testing.assert_allclose(times, np.arange(40) / 25, atol=0.002)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_an_uneven_rate_keeps_its_times(tmp_path, name):
    times = np.cumsum([0, 0.02, 0.02, 1.5, 0.1, 0.01, 3, 0.04])
    frames = list(decode(write_video(tmp_path / name, numbered_frames(8), times=times + 2)))
    np.testing.assert_allclose([frame.time for frame in frames], times, atol=0.001)


def test_a_lossless_trim_hides_its_lead_in(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", numbered_frames(40))
    with av.open(whole) as source, av.open(tmp_path / "cut.mp4", "w") as cut:
        stream = cut.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            shift = int(Fraction(10, 25) / packet.time_base)  # frames before time 0 get an edit list
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            cut.mux(packet)
    assert numbers(tmp_path / "cut.mp4") == list(range(10, 40))


def test_joined_recordings_go_on_in_time_at_the_first_ones_size(tmp_path):
    parts = [numbered_frames(30), numbered_frames(60, 96, 128)[30:]]
    (tmp_path / "a.ts").write_bytes(b"".join(write_video(tmp_path / "part.ts", part).read_bytes() for part in parts))
    assert numbers(tmp_path / "a.ts") == list(range(60))
    assert [frame.time for frame in decode(tmp_path / "a.ts")] == pytest.approx(np.arange(60) / 25)


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_mirrored_recording_is_turned_back(tmp_path, degrees):
    stored = np.rot90(numbered_frames(6, 64, 128)[:, :, ::-1], -degrees // 90, axes=(1, 2))
    path = write_video(tmp_path / "a.mp4", stored, edit=lambda s: s.set_display_rotation(degrees, hflip=True))
    assert numbers(path) == list(range(6))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_truncated_file_is_an_error(tmp_path, name):
    frames = np.random.default_rng(0).integers(256, size=(60, 48, 64, 3), dtype=np.uint8)
    data = write_video(tmp_path / name, frames).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 6 // 10])
    with pytest.raises(UserError, match="cut short"):
        numbers(tmp_path / name)


def test_sound_that_outlasts_the_pictures_is_no_truncation(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        video, audio = container.add_stream("libx264", 25, width=64, height=48), container.add_stream("aac", 8000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), dtype=np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        for frame in [*(av.VideoFrame.from_ndarray(each, "rgb24") for each in numbered_frames(10)), None]:
            container.mux(video.encode(frame))
        container.mux(audio.encode(sound) + audio.encode())
    assert numbers(tmp_path / "a.mp4") == list(range(10))


def test_pictures_go_by_number_and_come_upright(tmp_path):
    write_pictures(tmp_path, numbered_frames(12), "frame{}.PNG")
    exif = Image.Exif()
    exif[274] = 3  # upside down
    Image.fromarray(numbered_frames(13)[12, ::-1, ::-1]).save(tmp_path / "frame13.jpg", exif=exif)
    assert numbers(tmp_path) == list(range(13))


@pytest.mark.parametrize("name", ["a.ts", "a.mpg"])
def test_damage_that_ffmpeg_conceals_is_an_error_in_playback(tmp_path, name):
    frames = np.random.default_rng(0).integers(256, size=(60, 48, 64, 3), dtype=np.uint8)
    data = bytearray(write_video(tmp_path / name, frames, "mpeg2video").read_bytes())
    tenth = len(data) // 10
    data[5 * tenth : 6 * tenth] = bytes(tenth)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match="damaged"):
        list(timed_frames(VideoFile(tmp_path / name)))


@pytest.mark.parametrize("matrix", ["ycgco", "bt2020c", "ictcp"])
def test_colours_that_cannot_be_converted_are_named(tmp_path, matrix):
    path = write_video(tmp_path / "a.mp4", numbered_frames(3), options={"x264-params": f"colormatrix={matrix}"})
    with pytest.raises(UserError, match=r"colours of .*a\.mp4"):
        numbers(path)
