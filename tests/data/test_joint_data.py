import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import scipy.io

from tests.builders import checked, frame_number, record, write_jhmdb, write_penn_action
from tubecnn.data.checks import check_dataset
from tubecnn.data.datasets.activities import generate_activities
from tubecnn.data.datasets.custom import read_custom
from tubecnn.data.datasets.jhmdb import JOINTS, SUBSET, read_jhmdb
from tubecnn.data.datasets.penn_action import read_penn_action
from tubecnn.data.joint_files import with_joints_from
from tubecnn.data.problems import require_sound
from tubecnn.data.splits import leave_out_subjects
from tubecnn.data.tubes_json import read_tubes, write_tubes
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Joints


def test_jhmdb_joints_need_no_masks_and_lose_matlabs_base(tmp_path):
    root = write_jhmdb(tmp_path)
    shutil.rmtree(root / "puppet_mask")
    annotations = read_jhmdb(root, 1, "joints")
    assert annotations.joint_names[3:5] == ("right_shoulder", "left_shoulder")
    assert annotations.videos[0].joints.points[2, 4].tolist() == [1.5, 3.5]
    assert annotations.videos[0].frames == 10


@pytest.mark.parametrize("folder", ["sub_splits", "."])
def test_sub_jhmdb_lists_may_lie_loose(tmp_path, folder):
    root = write_jhmdb(tmp_path, classes=SUBSET, frames=1)
    with pytest.raises(UserError, match=r"(?s)catch_test_split_2\.txt and 11 more.*sub_splits\.zip"):
        read_jhmdb(root, 2, "joints", subset=True)
    (root / folder).mkdir(exist_ok=True)
    for label in SUBSET:
        (root / folder / f"{label}_test_split_2.txt").write_text(f"b_{label}_f_nm_np1_fr_med_2.avi 1\n")
    assert [video.label for video in read_jhmdb(root, 2, "joints", subset=True).split("train")] == list(SUBSET)


def test_real_sub_jhmdb_has_the_official_counts_and_joints_on_its_actors(real_jhmdb):
    splits = [read_jhmdb(real_jhmdb, split, "joints", subset=True) for split in (1, 2, 3)]
    assert [(len(a.split("train")), len(a.split("test"))) for a in splits] == [(227, 89), (236, 80), (224, 92)]
    assert sum(video.frames for video in splits[0].videos) == 11_200
    for joints, boxes in zip(splits[0].videos, read_jhmdb(real_jhmdb, 1, "boxes", subset=True).videos, strict=True):
        belly, box = joints.joints.points[:, JOINTS.index("belly")], boxes.tubes[0].boxes
        assert ((belly > box[:, :2]) & (belly < box[:, 2:])).mean() > 0.9


def test_penn_action_with_its_traps(tmp_path):
    annotations = checked(read_penn_action(write_penn_action(tmp_path / "Penn_Action").parent))
    assert annotations.classes == ("bowl", "squat")
    assert [video.split for video in annotations.videos] == ["train", "train", "test"] * 2
    video = annotations.videos[0]
    assert (video.id, video.size, video.frames) == ("0001", (48, 64), 18)
    assert video.joints.points[0, 0].tolist() == [9.5, -0.5]
    assert video.joints.visible[0].tolist() == [False] + [True] * 12
    assert video.tubes[0].boxes[[0, 1, 17]].tolist() == [[1, 4, 30, 40], [1, 4, 30, 40], [16, 4, 30, 40]]
    assert [frame_number(frame) for frame in video.footage.frames()] == list(range(18))


@pytest.mark.parametrize("missing", ["labels/0002.mat", "frames/0003", "frames/0001/000007.jpg", "labels"])
def test_half_of_penn_action_gets_the_layout(tmp_path, missing):
    path = write_penn_action(tmp_path) / missing
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(UserError, match=f"(?s){missing}.* missing.*Penn_Action.tar.gz"):
        checked(read_penn_action(tmp_path))


def test_real_penn_action_labels_have_the_official_counts(real):
    videos = read_penn_action(real("penn_action")).videos
    assert Counter(video.split for video in videos) == {"train": 1258, "test": 1068}
    assert (sum(video.frames for video in videos), len({video.label for video in videos})) == (163_841, 15)
    assert all(len(video.tubes[0]) == len(video.joints.points) == video.frames for video in videos)
    assert np.concatenate([~video.joints.visible for video in videos]).mean() == pytest.approx(0.22, abs=0.005)


def test_estimated_joint_positions_replace_the_true_ones(tmp_path):
    annotations = Annotations(("a",), (record(name="run/x", frames=3),))
    (tmp_path / "run/x").mkdir(parents=True)
    with pytest.raises(UserError, match=r"joint_positions\.mat is missing"):
        with_joints_from(tmp_path, annotations)
    scipy.io.savemat(tmp_path / "run/x/joint_positions.mat", {"pos_img": np.full((2, 15, 3), 7, dtype=np.uint8)})
    assert (with_joints_from(tmp_path, annotations).videos[0].joints.points == 6.5).all()
    with pytest.raises(UserError, match="for 3 frames, but the video has 4"):
        with_joints_from(tmp_path, Annotations(("a",), (record(name="run/x", frames=4),)))


def coco(tmp_path, pattern, base, edit=lambda content: None):
    people = [(0, 10, 0.9), (0, 99, 0.2), (1, 11, 0.9), (4, 14, 0.9)]
    content = {
        "images": [{"id": i, "file_name": pattern.format(i + base)} for i in range(5)],
        "annotations": [{"image_id": i, "keypoints": [x, 5, 2, 0, 0, 0], "score": score} for i, x, score in people],
        "categories": [{"keypoints": ["nose", "left_eye"]}],
    }
    edit(content)
    (tmp_path / "joints.json").write_text(json.dumps(content))
    return with_joints_from(tmp_path / "joints.json", Annotations(("a",), (record(name="run/x", frames=5),)))


@pytest.mark.parametrize("pattern", ["run/x/{:05d}.png", "/data/frames/run/x/frame_{}.jpg", "C:\\run\\x\\{}.JPG"])
@pytest.mark.parametrize("base", [0, 1])
def test_coco_keypoints_follow_the_most_confident_person(tmp_path, pattern, base):
    annotations = coco(tmp_path, pattern, base)
    joints = annotations.videos[0].joints
    assert annotations.joint_names == ("nose", "left_eye")
    assert joints.points[:, 0, 0].tolist() == [10, 11, 11, 14, 14]
    assert joints.visible.T.tolist() == [[True, True, False, False, True], [False] * 5]


def test_coco_keypoints_are_rescaled_and_an_empty_person_is_skipped(tmp_path):
    def edit(content):
        content["images"][0].update(width=200, height=50)
        content["annotations"].append({"image_id": 0, "keypoints": [0] * 6, "score": 1})

    assert coco(tmp_path, "run/x/{}.jpg", 0, edit).videos[0].joints.points[0, 0].tolist() == [5, 10]


@pytest.mark.parametrize(
    ("pattern", "base", "edit", "message"),
    [
        ("run/x/{}.jpg", 2, dict, "first image is number 2"),
        ("run/y/{}.jpg", 0, dict, "no keypoints for run/x"),
        ("run/x/{}a.jpg", 0, dict, "must be named"),
        ("run/x/{}0.jpg", 0, dict, "past the 5 frames"),
        ("run/x/{}.jpg", 0, lambda c: c.pop("images"), "images: Field required"),
        ("run/x/{}.jpg", 0, lambda c: c["annotations"][0]["keypoints"].pop(), "for 2 keypoints"),
    ],
)
def test_a_coco_file_that_does_not_fit_is_explained(tmp_path, pattern, base, edit, message):
    with pytest.raises(UserError, match=message):
        coco(tmp_path, pattern, base, edit)


@pytest.fixture
def tubes_file(tmp_path):
    annotations = generate_activities(2, 1)
    first = annotations.videos[0]
    hidden = replace(first, joints=Joints(first.joints.points, np.eye(first.frames, 15) == 0))
    annotations = replace(annotations, videos=(hidden, *annotations.videos[1:]))
    write_tubes(annotations, tmp_path / "tubes.json")
    return annotations, tmp_path / "tubes.json"


def test_the_tubes_format_keeps_subjects_and_joints(tubes_file):
    annotations, path = tubes_file
    loaded = read_tubes(path)
    assert (loaded.classes, loaded.joint_names) == (annotations.classes, JOINTS)
    for a, b in zip(loaded.videos, annotations.videos, strict=True):
        assert (a.id, a.size, a.split, a.label, a.subject, a.group) == (
            b.id,
            b.size,
            b.split,
            b.label,
            b.subject,
            b.group,
        )
        assert [(t.label, t.start, t.stop) for t in a.tubes] == [(t.label, t.start, t.stop) for t in b.tubes]
        np.testing.assert_allclose(a.joints.points, b.joints.points, atol=0.006)
        np.testing.assert_array_equal(a.joints.visible, b.joints.visible)
    with pytest.raises(UserError, match="has no path"):
        checked(read_custom(path.parent))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda video: video["joints"].pop(), "rows of joints"),
        (lambda video: video["joints"][3].pop(), "each of the 15 joint_names"),
        (lambda video: video.update(subjet="x"), r"videos\[0\]\.subjet"),
        (lambda video: video.update(label="typo"), "not among the classes"),
        (lambda video: video["tubes"][0].update(start=900), "runs past"),
        (lambda video: video["tubes"][0]["boxes"][0].reverse(), "x1, y1, x2, y2"),
        (lambda video: video.update(id="subject_1/jump-kick-wave_0"), "under test and train"),
        (lambda video: video.update(id="subject_1/jump-kick-wave_0", split="test"), "occurs twice"),
    ],
)
def test_a_faulty_tubes_file_is_explained(tubes_file, edit, message):
    content = json.loads(tubes_file[1].read_text())
    content["videos"][0]["tubes"][0]["boxes"][0] = [1, 2, 30, 40]
    edit(content["videos"][0])
    tubes_file[1].write_text(json.dumps(content))
    with pytest.raises(UserError, match=message):
        require_sound(check_dataset(read_tubes(tubes_file[1]), None))


def test_each_subject_is_left_out_once():
    folds = dict(leave_out_subjects(generate_activities(3, 1)))
    assert len(folds) == 3
    for subject, fold in folds.items():
        assert [video.subject for video in fold.split("test")] == [subject] * 6
        assert len(fold.split("train")) == 12
