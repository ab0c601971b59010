import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from tests.builders import config, record, sports1m_state, train, write_penn_action, write_video
from tubecnn import Classifier, Detector
from tubecnn.data.datasets.activities import generate_activities
from tubecnn.data.tubes_json import read_tubes, write_tubes
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.structures import Joints
from tubecnn.tasks.jdd import JddModule
from tubecnn.tasks.jdd_heads import FinetuneModule

SMALL = ["model=jdd", "dataset.train_videos=48", "dataset.test_videos=24", "logger=csv"]
NARROW = ["encoder=c3d_narrow", "clip.size=[32,48]", "model.crop=null", "logger=csv"]


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture(scope="module")
def own_data(tmp_path_factory):
    """Real files in the project's format, with subjects and joints."""
    root, annotations = tmp_path_factory.mktemp("own"), generate_activities(3, 1)
    videos = [
        replace(video, footage=VideoFile(write_video(root / f"{video.id}.mp4", list(video.footage.frames()))))
        for video in annotations.videos
    ]
    write_tubes(replace(annotations, videos=tuple(videos)), root / "tubes.json")
    return ["dataset=custom", f"dataset.root={root}", "model=jdd", *NARROW], videos


@pytest.mark.parametrize(("dataset", "clips"), [("sub_jhmdb", "three"), ("penn_action", "overlapping")])
def test_the_papers_datasets_bring_its_set_up(dataset, clips):
    composed = config(f"dataset={dataset}")
    model = composed["model"]
    assert composed["clip"] == {"length": 16, "size": [128, 171]}
    assert (model["crop"], model["clips"], model["features"]) == ([112, 112], clips, ["point:top"])
    assert (model["mapping"], model["aggregation"], composed["encoder"]["width"]) == ("coordinate", "mean", 1)


def test_jdd_learns_the_generated_classes_and_reports_each(tmp_path):
    train(*SMALL, f"output={tmp_path}")
    scores, predictions = metrics(tmp_path), read_tubes(tmp_path / "predictions.json")
    assert scores["test/accuracy"] > 0.75
    assert {f"test/class_accuracy/{name}" for name in predictions.classes} < set(scores)
    assert all(video.label and not video.tubes and video.joints is None for video in predictions.videos)
    assert "input=VIDEO joints=FILE" in (tmp_path / "train.log").read_text()
    assert Image.open(tmp_path / "confusion.png").width > 400
    log = next(tmp_path.glob("csv/*/metrics.csv")).read_text()
    assert "val/cv_accuracy" in log
    assert "test/accuracy" in log
    (stored,) = torch.load(tmp_path / "model.ckpt", weights_only=True)["classifiers"]
    assert stored["weight"].shape == (4, 2 * 16 * 15 * 16)
    with pytest.raises(UserError, match="Classifier"):
        Detector.load(tmp_path / "model.ckpt")


def test_the_joint_head_learns(tmp_path):
    options = [*SMALL, "clip.length=8", "clip.size=[48,64]", "model.joints=estimated", "model.features=[pose]"]
    for steps in ("1", "120"):
        train(*options, f"schedule.joints.steps={steps}", f"output={tmp_path / steps}")
    assert metrics(tmp_path / "120")["test/joint_pck_20"] > metrics(tmp_path / "1")["test/joint_pck_20"] + 0.1


def test_a_checkpoint_with_a_joint_head_classifies_a_raw_video_as_its_test_pass_did(tmp_path, own_data):
    options, videos = own_data
    train(*options, "model.joints=estimated", "model.features=[point:conv3b,pose]", "max_steps=3", f"output={tmp_path}")
    classifier, predictions = Classifier.load(tmp_path / "model.ckpt"), read_tubes(tmp_path / "predictions.json").videos
    for predicted, truth in zip(predictions, videos[12:], strict=True):
        scores = classifier(truth.footage.path)
        assert next(iter(scores)) == predicted.label
        assert classifier(truth.footage.path, predicted.joints.points) == pytest.approx(scores, abs=0.05)
        assert np.abs(predicted.joints.points - truth.joints.points).mean() > 5  # an untrained head cannot know them


def test_fusion_is_the_mean_of_the_features_scores(tmp_path, own_data):
    options, videos = own_data
    scores = []
    for index, features in enumerate(["[pose]", "[max:top]", "[pose,max:top]"]):
        train(*options, f"model.features={features}", f"output={tmp_path / str(index)}")
        classifier = Classifier.load(tmp_path / str(index) / "model.ckpt")
        scores.append(classifier(videos[-1].footage.path, videos[-1].joints.points))
    assert scores[2] == pytest.approx({name: (scores[0][name] + scores[1][name]) / 2 for name in scores[0]}, abs=1e-4)
    hidden = videos[-1].joints.points.copy()
    hidden[:, 11:] = np.nan
    assert np.isfinite(list(classifier(videos[-1].footage.path, hidden).values())).all()
    with pytest.raises(UserError, match="cannot estimate joints"):
        classifier(videos[-1].footage.path)
    with pytest.raises(UserError, match="joints must have the shape"):
        classifier(videos[-1].footage.path, videos[-1].joints.points[1:])


def test_each_fold_fine_tunes_and_fits_without_its_subject(tmp_path, own_data, monkeypatch):
    options, videos = own_data
    seen, encoders, original = [], [], JddModule.on_train_epoch_end

    def spy(module):
        seen.append({video.subject for video in module._videos})
        encoders.append(module.network.encoder)
        original(module)

    monkeypatch.setattr(JddModule, "on_train_epoch_end", spy)
    tuned = []
    monkeypatch.setattr(
        FinetuneModule, "on_train_start", lambda m: tuned.append({v.subject for v in m.samples().videos})
    )
    long = ["model.protocol=subjects", "model.classifier=hmm", "model.finetune=true", "schedule.finetune.batch=2"]
    train(*options, *long, "max_steps=2", f"output={tmp_path}")
    everyone = {video.subject for video in videos}
    assert [everyone - subjects for subjects in seen] == [{"subject_0"}, {"subject_1"}, {"subject_2"}, set()]
    assert tuned == seen
    assert len({encoder.identity() for encoder in encoders}) == 4
    assert [video.id for video in read_tubes(tmp_path / "predictions.json").videos] == [video.id for video in videos]
    network = load_checkpoint(tmp_path / "model.ckpt")
    assert network.classifiers[0].means.shape == (6, 6, 64)
    assert len(Classifier(network.eval())(videos[0].footage.path, videos[0].joints.points)) == 6


def test_penn_action_trains_from_frame_folders(tmp_path):
    root = write_penn_action(tmp_path / "penn")
    train("dataset=penn_action", f"dataset.root={root}", *NARROW, f"output={tmp_path}")
    assert metrics(tmp_path)["test/accuracy"] == 1  # its two classes' joints lie in different places


def test_the_papers_c3d_runs_on_real_clips_with_the_dense_baselines(tmp_path, real_jhmdb):
    torch.save(sports1m_state("davidea"), tmp_path / "c3d.pth")
    source = ["dataset=sub_jhmdb", f"dataset.root={real_jhmdb}", f"encoder.weights={tmp_path / 'c3d.pth'}"]
    train(*source, "model.features=[point:conv5b,cube:conv4b,fc6]", "debug=smoke", "logger=csv", f"output={tmp_path}")
    network = load_checkpoint(tmp_path / "model.ckpt")
    assert [svm.weight.shape[1] for svm in network.classifiers] == [512 * 16 * 15, 27 * 512 * 16 * 15, 4096]
    assert network.heads["clip"].dense[0].bias[0].item() == pytest.approx(0.08)
    (tmp_path / "model.ckpt").unlink()  # half a gigabyte


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("model.features=[conv5b]", "none of point:LAYER"),
        ("model.crop=[112,112]", "does not fit in clip.size"),
        ("model.joints=estimate", "annotated, estimated or a path"),
        ("model.protocol=subjects", "has no subject"),
        ("model.mapping=nearest", "'coordinate' or 'ratio'"),
    ],
)
def test_a_mistake_gets_one_clear_message(tmp_path, argument, message):
    with pytest.raises(SystemExit, match=message):
        train(*SMALL, argument, f"output={tmp_path}")


def test_label_and_joint_metrics_on_a_worked_case():
    truth = Joints(np.array([[[0.0, 0], [50, 20], [99, 99], [150, 0]]]), np.array([[True, True, False, True]]))
    found = Joints.all_visible(truth.points + np.array([[29, 0], [0, 31], [70, 70], [70, 70]]))
    board = Scoreboard.of_labels(["a", "b", "c"], joints=True)
    for predicted, true in ["aa", "aa", "ba", "ab"]:
        board.update(record(label=predicted, joints=found), record(label=true, joints=truth))
    assert board.confusion().tolist() == [[2, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert board.compute() == pytest.approx(
        {
            "accuracy": 0.5,
            "class_accuracy/a": 2 / 3,
            "class_accuracy/b": 0,
            "mean_class_accuracy": 1 / 3,
            "joint_pck_20": 0.5,
        }
    )


def test_a_jdd_run_resumes_and_hands_its_joint_head_to_init(tmp_path, own_data, monkeypatch):
    options = [*own_data[0], "model.joints=estimated", "max_steps=2"]
    train(*options, f"output={tmp_path / 'whole'}")
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="No such file"):
        patch.setattr(JddModule, "on_train_epoch_end", lambda _: (tmp_path / "interruption").read_text())
        train(*options, f"output={tmp_path / 'broken'}")
    train(f"resume={tmp_path / 'broken'}")
    train(
        *options,
        "seed=1",
        "schedule.joints.lr=0",
        f"init={tmp_path / 'whole/model.ckpt'}",
        f"output={tmp_path / 'child'}",
    )
    whole, resumed, child = (load_checkpoint(tmp_path / name / "model.ckpt") for name in ("whole", "broken", "child"))
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(child.joint_head.state_dict(), whole.joint_head.state_dict(), rtol=0, atol=0)


def test_too_small_a_cache_is_reported_and_changes_no_result(tmp_path, own_data, monkeypatch):
    monkeypatch.setenv("TUBECNN_CACHE", str(tmp_path / "cache"))
    for size in ("0", "1"):
        train(*own_data[0], "data.max_videos=4", f"data.cache_gb={size}", f"output={tmp_path / size}")
        assert ("The descriptors need" in (tmp_path / size / "train.log").read_text()) == (size == "0")
    a, b = (load_checkpoint(tmp_path / size / "model.ckpt").state_dict() for size in ("0", "1"))
    torch.testing.assert_close(a, b, rtol=0, atol=0)
