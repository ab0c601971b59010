import shutil
from collections import Counter

import numpy as np
import pytest

from tests.builders import checked, write_jhmdb
from tubecnn.data.datasets.jhmdb import read_jhmdb
from tubecnn.data.splits import hold_out
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError


@pytest.fixture
def root(tmp_path):
    return write_jhmdb(tmp_path / "jhmdb")


def summary(annotations):
    return annotations.classes, [(video.id, video.split) for video in annotations.videos]


def test_boxes_are_mask_extents_with_an_exclusive_far_edge(root):
    annotations = read_jhmdb(root, 1)
    video = annotations.videos[0]
    assert annotations.classes == ("run", "wave")
    assert (video.id, video.group, video.size, video.frames) == (
        "run/@a(1)_run_f_nm_np1_fr_med_0",
        "@a(1)",
        (48, 64),
        10,
    )
    assert video.tubes[0].boxes[[0, 9]].tolist() == [[8, 4, 24, 40], [17, 4, 33, 40]]
    assert [video.split for video in annotations.videos] == ["train", "train", "test"] * 2


def test_litter_and_other_ways_of_saving_a_list_change_nothing(root):
    clean = summary(read_jhmdb(root, 1))
    (root / "ReCompress_Videos" / "__MACOSX").mkdir()
    (root / "puppet_mask" / ".AppleDouble").mkdir()
    (root / "splits" / "._run_test_split1.txt").write_bytes(b"\0\5")
    path = root / "splits" / "run_test_split1.txt"
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b" ", b"\t").replace(b"\n", b" \r\n\r\n"))
    assert summary(read_jhmdb(root, 1)) == clean


@pytest.mark.parametrize(
    "missing",
    [
        "",
        "puppet_mask",
        "splits/run_test_split1.txt",
        "ReCompress_Videos/wave",
        "puppet_mask/run/b_run_f_nm_np1_fr_med_2",
    ],
)
def test_a_half_unpacked_dataset_gets_the_layout_and_the_address(root, missing):
    path = root / missing
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(UserError) as error:
        checked(read_jhmdb(root, 1))
    for expected in (str(path), "ReCompress_Videos/<class>/<clip>.avi", "jhmdb.is.tue.mpg.de"):
        assert expected in str(error.value)


@pytest.mark.parametrize("line", ["clip.avi", "clip.avi 3", "b_run_f_nm_np1_fr_med_2.avi 1"])
def test_a_bad_list_line_is_named(root, line):
    with (root / "splits" / "run_test_split1.txt").open("a") as file:
        file.write(line)
    with pytest.raises(UserError, match=r"run_test_split1\.txt, line 4"):
        read_jhmdb(root, 1)


@pytest.mark.parametrize("keep", [0, 100, 500])
def test_a_damaged_mask_is_named(root, keep):
    path = next(root.glob("puppet_mask/*/*/*.mat"))
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(UserError, match=r"puppet_mask\.mat is damaged"):
        read_jhmdb(root, 1)


def test_the_real_dataset_has_the_official_counts(real_jhmdb):
    annotations = read_jhmdb(real_jhmdb, 1)
    assert len(annotations.classes) == 21
    assert Counter(video.split for video in annotations.videos) == {"train": 660, "test": 268}
    assert sum(video.frames for video in annotations.videos) == 31838
    assert len({video.label for video in hold_out(annotations, 0.1).split("val")}) == 21
    for video in annotations.videos[::93]:
        frames = np.stack(list(video.footage.frames())).astype(int)
        assert frames.shape == (video.frames, 240, 320, 3)
        differences = np.abs(frames - np.stack(list(VideoFile(video.footage.path, "av").frames())))
        assert differences.mean(axis=(1, 2, 3)).max() < 1.5
