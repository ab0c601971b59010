import json

import numpy as np
import pytest

from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.data.tubes_json import write_tubes


def frames_of(video):
    return np.stack(list(video.footage.frames())).astype(int)


def test_a_seed_decides_everything_and_splits_share_nothing():
    a, b, other = (generate_synthetic(4, 4, seed=seed).videos for seed in (0, 0, 1))
    np.testing.assert_array_equal(frames_of(a[2]), frames_of(b[2]))
    assert a[2].footage.fingerprint() == b[2].footage.fingerprint()
    assert len({video.footage.fingerprint() for video in a + other}) == 16


def test_the_mix_has_two_actors_idle_stretches_repeats_and_every_class():
    annotations = generate_synthetic(1, 96)
    videos = annotations.split("test")
    two = [video for video in videos if len(video.footage.heights) == 2]
    idle = [video for video in videos if any(len(tube) < video.frames for tube in video.tubes)]
    repeats = [video for video in videos if len(video.tubes) > len(video.footage.heights)]
    assert len(two) >= 24
    assert len(idle) >= 24
    for kind in (two, idle, repeats, [video for video in videos if video not in idle]):
        assert {video.tubes[0].label for video in kind} == set(annotations.classes)


def test_the_picture_changes_exactly_where_and_when_a_tube_is():
    for video in generate_synthetic(12, 1).videos:
        changed = np.abs(np.diff(frames_of(video), axis=0)).max(axis=3) > 0
        allowed = np.zeros_like(changed)
        for tube in video.tubes:
            x1, y1 = (tube.boxes[:, :2].min(axis=0) - 2).clip(0).astype(int)
            x2, y2 = (tube.boxes[:, 2:].max(axis=0) + 3).astype(int)
            allowed[max(tube.start - 1, 0) : tube.stop - 1, y1:y2, x1:x2] = True
            assert changed[tube.start : tube.stop - 1, y1:y2, x1:x2].any(axis=(1, 2)).mean() > 0.8
        lead = video.tubes[0]
        points = video.joints.points[lead.start : lead.stop]
        assert (points > lead.boxes[:, None, :2]).all()
        assert (points < lead.boxes[:, None, 2:]).all()
        assert not (changed & ~allowed).any()


def test_unrelated_actions_fill_the_idle_stretches():
    video = generate_synthetic(3, 1, unrelated=True).videos[2]
    assert sum(map(len, video.tubes)) <= video.frames - 14
    assert np.diff(frames_of(video), axis=0).any(axis=(1, 2, 3)).mean() > 0.9


def test_annotations_are_written_in_the_public_format(tmp_path):
    annotations = generate_synthetic(1, 1)
    write_tubes(annotations, tmp_path / "tubes.json")
    content = json.loads((tmp_path / "tubes.json").read_text())
    assert (content["format"], content["classes"]) == ("tubecnn.tubes/1", list(annotations.classes))
    video, tube = content["videos"][0], annotations.videos[0].tubes[0]
    assert [video[key] for key in ("id", "split", "width", "height", "frames")] == ["train_0000", "train", 168, 120, 48]
    assert set(video["tubes"][0]) == {"label", "start", "boxes"}
    np.testing.assert_allclose(video["tubes"][0]["boxes"], tube.boxes, atol=0.006)


def test_figures_travel_at_their_speed_and_stay_in_the_picture():
    still, moving = (generate_synthetic(3, 1, speed=speed).videos[1] for speed in (0, 4))
    shifts = moving.joints.points - still.joints.points
    steps = np.linalg.norm(np.diff(shifts[:, 0], axis=0), axis=1)
    assert np.median(steps) == pytest.approx(4, abs=1e-3)
    assert steps.max() < 4.001  # less where it turns
    sizes = [np.diff(video.tubes[0].boxes.reshape(-1, 2, 2), axis=1) for video in (still, moving)]
    np.testing.assert_allclose(*sizes, atol=1e-3)  # no box was cut by an edge
