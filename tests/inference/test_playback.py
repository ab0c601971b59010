import numpy as np
import pytest

from tests.builders import frame_number, numbered_frames, write_video
from tubecnn import C3D
from tubecnn.data.frames import FRAMES
from tubecnn.data.video import VideoFile
from tubecnn.inference.playback import Playback
from tubecnn.settings import ClipSettings, Habitat
from tubecnn.structures import Tube

HABITAT = Habitat(aspect=(4 / 3, 4 / 3), fps=(25, 30))


def play(path):
    playback = Playback(VideoFile(path), ClipSettings(length=8, size=(48, 64)), C3D(1 / 16).description, HABITAT, None)
    batches = list(playback.clips())
    shown = np.concatenate([c[:n] for b in batches for c, n in zip(b.inputs[FRAMES].numpy(), b.lengths, strict=True)])
    return playback, shown


@pytest.mark.parametrize(
    ("rate", "expected"),
    [(24, range(20)), (60, range(0, 20, 2)), (12, np.arange(20).repeat(2)), (120, range(0, 20, 4))],
)
def test_another_rate_is_played_at_the_models_and_tubes_come_back_in_its_own(tmp_path, rate, expected):
    playback, shown = play(write_video(tmp_path / "a.mp4", numbered_frames(20), rate=rate))
    assert [frame_number(frame) for frame in shown] == list(expected)
    boxes = np.array([[number, 0, number + 20, 30] for number in expected], dtype=np.float32)
    (tube,) = playback.restore([Tube("a", 0, boxes, 1.0)])
    assert (tube.start, tube.stop, playback.frames) == (0, 20, 20)
    assert tube.seconds == pytest.approx((0, 20 / rate))
    np.testing.assert_allclose(tube.boxes[:16, 0], range(16), atol=1e-4)


@pytest.mark.parametrize("size", [(320, 180), (90, 400)])
def test_another_aspect_keeps_its_shapes_and_boxes_come_back_in_its_pixels(tmp_path, size):
    frames = np.zeros((4, *size, 3), dtype=np.uint8)
    frames[:, 10:80, 100:170] = 255
    playback, shown = play(write_video(tmp_path / "a.mp4", frames))
    rows, columns = np.nonzero(shown[0, :, :, 0] > 127)
    assert abs(np.ptp(rows) - np.ptp(columns)) <= 1
    found = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], dtype=np.float32)
    (tube,) = playback.restore([Tube("a", 0, found, 1.0), Tube("in the bars", 0, np.float32([[0, 0, 5, 5]]), 1.0)])
    np.testing.assert_allclose(tube.boxes[0], (100, 10, 170, 80), atol=4)


@pytest.mark.parametrize("start", [0.002, 1.0])
def test_a_burst_or_a_pause_at_the_start_does_not_set_the_rate(tmp_path, start):
    times = np.cumsum([0] + [start] * 9 + [0.04] * 30)
    _, shown = play(write_video(tmp_path / "a.mkv", numbered_frames(40), times=times))
    assert [frame_number(frame) for frame in shown] == list(range(40))
