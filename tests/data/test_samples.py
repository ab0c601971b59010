from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from tests.builders import config, record, still_tube
from tubecnn import C3D
from tubecnn.data.cache import ArrayCache
from tubecnn.data.clip_samples import ClipSamples
from tubecnn.data.frames import FRAMES
from tubecnn.data.sampler import draw_samples
from tubecnn.data.sources import FrameSource
from tubecnn.data.splits import hold_out, thin
from tubecnn.data.tube_samples import TubeSamples
from tubecnn.settings import ClipSettings, RecognitionTraining
from tubecnn.structures import Annotations, Tube

MOVING = Tube("b", 5, np.array([[2 * t, 20, 2 * t + 10, 60] for t in range(5, 30)], dtype=np.float32))


@dataclass
class WhiteBox:
    path = None

    def frames(self):
        for t in range(37):
            frame = np.zeros((100, 100, 3), dtype=np.uint8)
            frame[20:60, 2 * t : 2 * t + 10] = 255 * (5 <= t < 30)
            yield frame

    def fingerprint(self):
        return "white box"


@pytest.fixture
def source(tmp_path):
    return FrameSource(ArrayCache(tmp_path, 10**8), ClipSettings(length=8, size=(50, 200)), C3D(1 / 16).description)


def assert_boxes_lie_on_the_actor(frames, boxes, present):
    for frame, box, there in zip(frames.numpy(), boxes, present, strict=True):
        rows, columns = np.nonzero(frame[..., 0] > 127)
        assert bool(there) == bool(len(rows))
        if there:
            assert box.tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_clip_boxes_follow_resizing_and_flipping(source):
    samples = ClipSamples([record(MOVING, frames=37, footage=WhiteBox())], source, flip=True)
    batch = samples.collate([samples[0, seed] for seed in range(200)])
    for frames, boxes, present in zip(batch.inputs[FRAMES], batch.boxes, batch.present, strict=True):
        assert_boxes_lie_on_the_actor(frames, boxes[0], present[0])
    directions = (batch.boxes[:, 0, 4, 0] - batch.boxes[:, 0, 3, 0])[batch.present[:, 0].all(dim=1)]
    assert set(directions.tolist()) == {-4, 4}
    assert set(batch.real.sum(dim=1).tolist()) == {8, 5}


def test_a_batch_without_action_is_valid(source):
    samples = ClipSamples([record(frames=37, footage=WhiteBox())], source, flip=False)
    batch = samples.collate([samples[0, 0], samples[0, 1]])
    assert batch.boxes.shape == (2, 1, 8, 4)
    assert not batch.present.any()


def test_tubes_are_labelled_by_overlap_on_a_capped_number_of_clips(source):
    proposals = [Tube("action", 5, MOVING.boxes + 1), still_tube("action", 0, 37, (60, 70, 90, 99))]
    settings = RecognitionTraining(**config("schedule.recognition.max_clips=3")["schedule"]["recognition"])
    video = record(MOVING, frames=37, footage=WhiteBox())
    samples = TubeSamples([video], {video.id: proposals}, ["a", "b"], source, settings)
    for seed in range(20):
        sample = samples[0, seed]
        assert len(sample.inputs[FRAMES]) == 3
        assert sample.classes.tolist() == [1, 1, 2]
        assert_boxes_lie_on_the_actor(
            *(x.flatten(0, 1) for x in (sample.inputs[FRAMES], sample.boxes[0], sample.present[0]))
        )


def test_draws_are_seeded_and_follow_the_weights():
    draws = draw_samples(np.array([1, 3, 6]), 100, [0], reuse=1)
    assert Counter(video for video, _ in draws) == {0: 10, 1: 30, 2: 60}
    assert draws == draw_samples(np.array([1, 3, 6]), 100, [0], 1) != draw_samples(np.array([1, 3, 6]), 100, [1], 1)


def test_reuse_keeps_a_videos_samples_close_together():
    videos = [video for video, _ in draw_samples(np.ones(1000), 2048, [0], reuse=8)]
    assert [len(set(videos[start : start + 512])) for start in range(0, 2048, 512)] == [64] * 4


def test_validation_takes_whole_groups_from_training_only(random):
    videos = [
        record(still_tube("abc"[i % 3], 0, 1), name=str(i), group=f"g{random.integers(150)}", split="train")
        for i in range(300)
    ]
    videos += [record(still_tube("rare", 0, 1), name="rare", split="train"), record(name="test", group="g0")]
    held = hold_out(Annotations(("a", "b", "c", "rare"), tuple(videos)), 0.2)
    assert not {video.group for video in held.split("val")} & {video.group for video in held.split("train")}
    counts = Counter(video.tubes[0].label for video in held.split("val"))
    assert set(counts) == {"a", "b", "c"}
    assert all(15 <= count <= 23 for count in counts.values())
    assert [video.id for video in held.split("test")] == ["test"]
    assert not hold_out(Annotations(held.classes, tuple(videos)), 0).split("val")
    assert Counter(video.split for video in thin(held, 2).videos) == {"train": 2, "val": 2, "test": 1}
