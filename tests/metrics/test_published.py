"""The evaluator against other people's scores for their own detections on UCF-Sports."""

import numpy as np
import pytest
import scipy.io

from tests.builders import command, read
from tubecnn.data.datasets.pickles import read_pickle
from tubecnn.data.datasets.ucf_sports import read_ucf_sports
from tubecnn.data.tubes_json import write_tubes
from tubecnn.structures import Annotations, Tube, VideoRecord

INCLUSIVE = (0, 0, 1, 1)


def scores(tubes, real, folder, *options):
    """``tubes`` has (class index, score, boxes) by Lan's number of the video."""
    truth = read_ucf_sports(real("ucf_sports"), "peng")
    videos = tuple(
        VideoRecord(truth.videos[number - 1].id, tubes=tuple(Tube(truth.classes[c], 0, b, s) for c, s, b in found))
        for number, found in tubes.items()
    )
    write_tubes(Annotations(truth.classes, videos), folder / "found.json")
    command("evaluate", f"predictions={folder / 'found.json'}", *options, f"output={folder}")
    return read(folder, "metrics.json")


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [("voc", [95.12, 95.12, 90.34, 73.70, 47.33, 50.95]), ("act", [94.82, 94.82, 88.54, 71.67, 44.47, 50.00])],
)
def test_pengs_video_map(real, tmp_path, protocol, expected):
    stored = read_pickle(real("published/ucfsports_vdets_3scales_rgb1flow5.pkl"))
    tubes = {int(k): [(c, float(s), rows[:, 1:5] + INCLUSIVE) for c, s, rows in found] for k, found in stored.items()}
    truth = ["dataset=ucf_sports", f"dataset.root={real('ucf_sports')}", "dataset.boxes=peng"]
    found = scores(tubes, real, tmp_path, *truth, f"protocol={protocol}", "thresholds=[0.6,0.7]")
    values = [100 * found[f"test/video_map_{name}"] for name in (20, 50, 60, 70, 75, "50_95")]
    assert values == pytest.approx(expected, abs=0.01)
    assert found[f"protocol/{protocol}"] == 1


def test_gkioxaris_auc(real, tmp_path):
    stored = scipy.io.loadmat(real("published/ucfsports_tubes_test.mat"))["tubes"].ravel()
    tubes = {
        int(video["video_id"].item()): [
            (label, float(path["total_score"].item()), path["boxes"].astype(float) + INCLUSIVE)
            for label, paths in enumerate(video["paths"].ravel())
            for path in paths.ravel()
        ]
        for video in stored
    }
    truth = read_ucf_sports(real("ucf_sports"), "peng")
    for tube in (tube for video in truth.videos for tube in video.tubes):
        np.subtract(tube.boxes, INCLUSIVE, out=tube.boxes, casting="unsafe")  # her far corner is x + w - 1
    write_tubes(truth, tmp_path / "truth.json")
    found = scores(tubes, real, tmp_path, f"truth={tmp_path / 'truth.json'}")
    assert [round(found[f"test/auc_{x}"], 4) for x in (20, 30, 40, 50, 60)] == [0.5585, 0.5585, 0.5187, 0.4911, 0.4115]
