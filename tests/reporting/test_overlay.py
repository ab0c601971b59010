from fractions import Fraction

import av
import numpy as np
import pytest

from tests.builders import frame_number, numbered_frames, record, still_tube, write_pictures, write_video
from tubecnn import read_video
from tubecnn.data.decoding import decode
from tubecnn.data.video import footage_at
from tubecnn.reporting.overlay import write_overlay
from tubecnn.reporting.painting import class_colour


def test_it_is_plain_h264_upright_and_keeps_each_frames_time(tmp_path):
    times = np.cumsum([0, 0.02, 0.5, 0.01, 2, 0.04])
    stored = np.rot90(numbered_frames(6, 96, 128), -1, axes=(1, 2))
    source = write_video(tmp_path / "a.mp4", stored, rotation=90, times=times)
    tube = still_tube("a", 2, 4, (20, 66, 100, 90), 0.9)
    write_overlay(record(tube, footage=footage_at(source)), ["a"], tmp_path / "b.mp4")
    with av.open(tmp_path / "b.mp4") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 128, 96)
    data = (tmp_path / "b.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")  # so that it plays before it has loaded
    assert [frame.time for frame in decode(tmp_path / "b.mp4")] == pytest.approx(times, abs=1e-4)
    frames = list(read_video(tmp_path / "b.mp4"))
    assert [frame_number(frame) for frame in frames] == list(range(6))
    assert [bool(frame[78, 20, 1] > 130) for frame in frames] == [False, False, True, True, False, False]
    np.testing.assert_allclose(frames[0][80, 60], (200, 30, 30), atol=8)
    assert class_colour(0)[1] > 200


def test_odd_sizes_and_oblong_pixels_become_even_and_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    sources = {
        (48, 66): write_pictures(tmp_path / "frames", numbered_frames(3, 48, 72)[:, :47, :65]),
        (48, 128): write_video(tmp_path / "wide.mp4", numbered_frames(3), edit=widen),
    }
    for size, source in sources.items():
        write_overlay(record(footage=footage_at(source), label="a"), ["a"], tmp_path / "b.mp4")
        assert [frame.shape[:2] for frame in read_video(tmp_path / "b.mp4")] == [size] * 3
