"""The readers on the real annotation files, and each dataset's config end to end."""

import os
import pickle
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.builders import command, numbered_frames, read, train, write_pictures, write_video
from tubecnn.data.checks import check_dataset
from tubecnn.data.datasets.act import read_act
from tubecnn.data.datasets.jhmdb import read_jhmdb
from tubecnn.data.datasets.penn_action import read_penn_action
from tubecnn.data.datasets.pickles import read_pickle
from tubecnn.data.datasets.thumos14 import read_thumos14
from tubecnn.data.datasets.ucf101 import read_ucf101, read_ucf101_24
from tubecnn.data.datasets.ucf_sports import read_ucf_sports
from tubecnn.data.problems import require_sound
from tubecnn.data.tubes_json import read_tubes, write_tubes
from tubecnn.errors import UserError
from tubecnn.metrics.evaluation import evaluate
from tubecnn.settings import Scoring

SMALL = ["encoder=c3d_narrow", "clip.size=[32,48]", "tpn.hidden=[8]", "recognition.hidden=[8]", "tpn.channels=8"]
SMALL += ["tpn.fused_channels=4", "tpn.proposals=3", "linking.max_paths=2", "debug=smoke", "logger=csv"]


def splits(annotations):
    return tuple(len(annotations.split(name)) for name in ("train", "test"))


def tubes(annotations):
    return [tube for video in annotations.videos for tube in video.tubes]


@pytest.mark.parametrize(("split", "counts"), [(1, (9537, 3783)), (2, (9586, 3734)), (3, (9624, 3696))])
def test_ucf101(real, split, counts):
    annotations = read_ucf101(real("ucf101"), split)
    assert (splits(annotations), len(annotations.classes)) == (counts, 101)


def test_ucf101_24_reads_the_same_from_either_file(real, tmp_path):
    for name in ("ucfTrainTestlist", "finalAnnots.mat"):
        (tmp_path / name).symlink_to(real(f"ucf101/{name}"))
    pickled, matlab = read_ucf101_24(real("ucf101"), 1), read_ucf101_24(tmp_path, 1)
    assert (splits(pickled), len(pickled.classes), len(tubes(pickled))) == ((2284, 910), 24, 4458)
    boxes = np.concatenate([tube.boxes for tube in tubes(pickled)])
    assert (len(boxes), boxes.min(), boxes[:, 2].max(), boxes[:, 3].max()) == (573_862, 0, 319, 239)
    assert (boxes[:, 2:] >= boxes[:, :2]).all()
    np.testing.assert_array_equal(boxes, np.concatenate([tube.boxes for tube in tubes(matlab)]))
    assert [tube.start for tube in tubes(pickled)] == [tube.start for tube in tubes(matlab)]


def test_ucf_sports(real):
    annotations = read_ucf_sports(real("ucf_sports"))
    assert (splits(annotations), len(annotations.classes)) == ((103, 47), 10)
    assert sum(len(video.tubes) for video in annotations.split("test")) == 50
    assert sum(len(video.tubes[0]) for video in annotations.videos) == 9580
    listed = [line.split() for line in real("ucf_sports/ucfsports-anno/videos.txt").read_text().splitlines()]
    assert [(video.label, video.split) for video in annotations.videos] == [(row[1], row[2]) for row in listed]


def test_thumos14(real):
    annotations = read_thumos14(real("thumos14"))
    assert (splits(annotations), len(annotations.classes)) == ((200, 212), 20)
    spans = Counter((video.split, span.label is None) for video in annotations.videos for span in video.spans)
    assert (spans["train", False], spans["test", False]) == (3007, 3358)
    assert 0 < spans["test", True] <= 99  # the rest are in videos with no action


def test_acts_pickle_has_the_boxes_of_the_masks(real):
    pickled, masks = read_act(real("formats/JHMDB-GT.pkl")), read_jhmdb(real("jhmdb"), 1)
    assert (splits(pickled), sum(video.frames for video in pickled.videos)) == ((660, 268), 31_852)
    longer = {video.id: video.tubes[0].boxes for video in pickled.videos}  # three clips have frames too many
    assert all((longer[video.id][: video.frames] == video.tubes[0].boxes).all() for video in masks.videos)


@pytest.mark.parametrize(
    ("reader", "name", "metric"),
    [
        (read_ucf_sports, "ucf_sports", "video_map_50_95"),
        (lambda root: read_ucf101_24(root, 1), "ucf101", "video_map_50_95"),
        (read_act, "formats/JHMDB-GT.pkl", "video_map_50_95"),
        (read_penn_action, "penn_action", "video_map_50_95"),
        (read_thumos14, "thumos14", "temporal_map_70"),
    ],
)
def test_known_flaws_pass_and_the_truth_scores_one(real, tmp_path, reader, name, metric):
    truth = require_sound(check_dataset(reader(real(name)), None))
    truth = truth.with_videos(replace(video, joints=None) for video in truth.split("test"))
    write_tubes(truth, tmp_path / "tubes.json")
    scores = evaluate(read_tubes(tmp_path / "tubes.json"), truth, Scoring()).scores
    assert (scores[f"test/{metric}"], scores.get("test/frame_map_50", 1)) == pytest.approx((1, 1))


def test_check_repairs_the_real_ucf_videos(real, tmp_path, capsys):
    dataset = ["dataset=ucf101_24", f"dataset.root={real('ucf101/UCF-101').parent}", "previews=1"]
    command("check", *dataset, "dataset.classes=[Surfing]", f"output={tmp_path / 'a'}")
    assert "tube past the end: 17" in capsys.readouterr().out
    assert all(tube.stop <= v.frames for v in read_tubes(tmp_path / "a/tubes.json").videos for tube in v.tubes)


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(UserError, match="mkdir, and only arrays"):
        read_pickle(tmp_path / "a.pkl")
    assert not (tmp_path / "made").exists()


@pytest.fixture(scope="module")
def ucf101(tmp_path_factory):
    root, entries = tmp_path_factory.mktemp("ucf101"), {}
    (root / "ucfTrainTestlist").mkdir()
    for side, group in (("train", "08"), ("test", "01")):
        names = [f"{label}/v_{label}_g{group}_c01" for label in ("GolfSwing", "TennisSwing")]
        (root / f"ucfTrainTestlist/{side}list01.txt").write_text("".join(f"{name}.avi\r\n" for name in names))
        for name in names:
            write_video(root / f"UCF-101/{name}.avi", numbered_frames(24, 240, 320), "mpeg4")
            boxes = np.full((10, 4), (200, 40, 100, 150), dtype=np.uint8)
            entries[name] = {"numf": 25, "annotations": [{"sf": 15, "ef": 25, "boxes": boxes}]}
    (root / "pyannot.pkl").write_bytes(pickle.dumps(entries))
    return root


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        (["dataset=ucf101_24", *SMALL], "test/video_map_20"),
        (["dataset=ucf101", *SMALL], "test/accuracy"),
        (
            ["dataset=ucf101", "model=c3d", "model.features=[flat:top]", "encoder=c3d_narrow", *SMALL[-2:]],
            "test/accuracy",
        ),
    ],
)
def test_ucf101_configs_train_and_test(ucf101, tmp_path, options, metric):
    train(*options, f"dataset.root={ucf101}", f"output={tmp_path}")
    assert metric in read(tmp_path, "metrics.json")
    assert [video["frames"] for video in read(tmp_path, "predictions.json")["videos"]] == [24, 24]


@pytest.mark.parametrize("boxes", [False, True])
def test_thumos14_trains_on_ucf101_with_mining_and_tests_in_time(ucf101, tmp_path, boxes, capsys):
    root = tmp_path / "thumos"
    for number, label in enumerate(["BaseballPitch", "GolfSwing", "TennisSwing", "ThrowDiscus"]):
        write_video(root / f"videos/video_test_{number}.mp4", numbered_frames(30))
        (root / f"{label}_test.txt").write_text(f"video_test_{number}  0.2 0.8\n")
    (root / "Ambiguous_test.txt").write_text("video_test_1 1.0 1.2\n")
    (tmp_path / "tubes.csv").write_text("video,frame,track,label,x1,y1,x2,y2\nvideo_test_1,5,0,golf_swing,5,5,30,40")
    options = [f"dataset.root={root}", f"train_dataset.root={ucf101}", *SMALL, "data.max_videos=4"]
    train("dataset=thumos14", *options, *[f"dataset.boxes={tmp_path / 'tubes.csv'}"] * boxes, f"output={tmp_path}")
    metrics, said = read(tmp_path, "metrics.json"), capsys.readouterr().out
    assert ("test/temporal_map_50" in metrics, "test/frame_map_50" in metrics) == (True, boxes)
    assert "No training video shows BaseballPitch, ThrowDiscus" in said
    assert "Mined 1 of 2 negative clips" in said


def test_ucf_sports_trains_on_frames_drawn_for_the_real_boxes(real, tmp_path):
    shutil.copytree(real("ucf_sports/ucfsports-anno"), tmp_path / "ucfsports-anno")
    for video in read_ucf_sports(tmp_path).videos:
        if video.label == "Lifting":
            frames = numbered_frames(1, 404, 720).repeat(len(video.tubes[0]), axis=0)
            write_pictures(tmp_path / "ucf action" / video.id / "jpeg", frames, "stock_{}.jpg")
    options = [f"dataset.root={tmp_path}", "dataset.classes=[Lifting]", *SMALL, "data.max_videos=1"]
    train("dataset=ucf_sports", *options, f"output={tmp_path / 'run'}")
    assert read(tmp_path / "run", "predictions.json")["videos"][0]["id"] == "Lifting/001"


def test_the_act_layout_trains_from_frame_folders(tmp_path):
    rows = np.array([[frame, 4, 4, 29, 39] for frame in range(3, 11)], dtype=np.float32)
    content = {"labels": ["run"], "train_videos": [["run/a"]], "test_videos": [["run/b"]]}
    for key, value in {"gttubes": {0: [rows]}, "nframes": 12, "resolution": (48, 64)}.items():
        content[key] = dict.fromkeys(["run/a", "run/b"], value)
    (tmp_path / "Own-GT.pkl").write_bytes(pickle.dumps(content, protocol=2))
    for name in "ab":
        write_pictures(tmp_path / "rgb-images/run" / name, numbered_frames(12))
    (tube,) = read_act(tmp_path).videos[0].tubes
    assert (tube.start, tube.stop, tube.boxes[0].tolist()) == (2, 10, [4, 4, 30, 40])
    train("dataset=act", f"dataset.root={tmp_path}", *SMALL, f"output={tmp_path / 'out'}")
    assert "test/frame_map_50" in read(tmp_path / "out", "metrics.json")
