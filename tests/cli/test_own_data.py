"""From labelled videos through ``check`` and ``train`` to ``evaluate``."""

import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

from tests.builders import command, read, train, write_custom
from tubecnn.data.datasets.custom import read_custom
from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.data.tubes_json import read_tubes

LABELS = ("<script>alert(1)</script>", '=$x_{$ & "y"')


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_custom(tmp_path_factory.mktemp("own"), LABELS)


@pytest.fixture(scope="module")
def fast(tiny_hub_model):
    encoder = [f"encoder.name={tiny_hub_model}", "encoder.top=stage2", "encoder.skip=stage1"]
    return ["experiment=fast", "dataset=custom", *encoder, "max_steps=2", "logger=csv", "trainer.log_every_n_steps=1"]


@pytest.fixture(scope="module")
def run(root, fast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(*fast, f"dataset.root={root}", f"output={folder}")
    return folder


def test_check_counts_previews_and_converts(root, tmp_path, capsys):
    command("check", "dataset=custom", f"dataset.root={root}", f"output={tmp_path}")
    assert ["all", "4", "2", "6", "48"] in [line.split() for line in capsys.readouterr().out.splitlines()]
    assert len(list(tmp_path.glob("previews/*.jpg"))) == 6
    assert [(v.frames, v.footage.path.exists()) for v in read_tubes(tmp_path / "tubes.json").videos] == [(12, True)] * 6
    with pytest.raises(SystemExit, match=r"already has tubes\.json"):
        command("check", "dataset=custom", f"dataset.root={tmp_path}", f"output={tmp_path}")


def test_without_media_check_still_converts_and_training_refuses(root, fast, tmp_path):
    shutil.copy(root / "tubes.csv", tmp_path)
    with pytest.raises(SystemExit, match="missing media: 6"):
        command("check", "dataset=custom", f"dataset.root={tmp_path}", f"output={tmp_path / 'check'}")
    assert sum(len(video["tubes"]) for video in read(tmp_path / "check", "tubes.json")["videos"]) == 6
    assert len((tmp_path / "check/problems.csv").read_text().splitlines()) == 7
    with pytest.raises(SystemExit, match="missing media: 6"):
        train(*fast, f"dataset.root={tmp_path}", f"output={tmp_path / 'run'}")


def test_the_report_is_one_page_in_which_labels_stay_text(run):
    page = Page(run / "report.html")
    assert "script" not in page.tags
    assert page.links
    assert all(link.startswith("data:") for link in page.links)
    for expected in (*LABELS, "frame-mAP@0.5", "voc", "Curves", "Errors", "Confusion", "Worst videos", "tpn_init"):
        assert expected in page.text


@pytest.mark.parametrize("source", ["predictions=predictions.json", "checkpoint=model.ckpt"])
def test_evaluate_gives_the_runs_own_scores(root, run, tmp_path, source):
    command("evaluate", source.replace("=", f"={run}/"), "dataset=custom", f"dataset.root={root}", f"output={tmp_path}")
    assert read(tmp_path, "metrics.json") == read(run, "metrics.json")
    assert "Worst videos" in Page(tmp_path / "report.html").text


def test_a_table_scored_against_itself_needs_no_footage_and_gives_one(root, tmp_path):
    table = shutil.copy(root / "tubes.csv", tmp_path)
    command("evaluate", f"predictions={table}", f"truth={table}", "protocol=act", f"output={tmp_path}")
    scores = read(tmp_path, "metrics.json")
    assert [scores[key] for key in ("protocol/act", "test/frame_map_50", "test/video_map_50_95")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda file: [video.update(id=f"x{video['id']}", path="x") for video in file["videos"]],
            "No predicted video is a test",
        ),
        (lambda file: file["videos"].append(file["videos"][0]), "listed twice"),
        (lambda file: file["videos"][0]["tubes"][0].pop("score"), "no score for 1 of"),
        (lambda file: file["classes"].pop(), "unknown class"),
        (lambda file: file["videos"][0]["tubes"][0].update(score="high"), r"tubes\[0\]\.score"),
        (lambda file: [t.update(boxes=[[0, 0, 0.5, 1]]) for t in file["videos"][0]["tubes"]], "normalised"),
    ],
)
def test_faulty_predictions_are_refused(root, run, tmp_path, edit, message):
    edit(content := read(run, "predictions.json"))
    (tmp_path / "found.json").write_text(json.dumps(content))
    with pytest.raises(SystemExit, match=message):
        command(
            "evaluate", f"predictions={tmp_path / 'found.json'}", f"truth={root / 'tubes.csv'}", f"output={tmp_path}"
        )


def test_a_video_without_predictions_counts_as_missed(root, tmp_path):
    (tmp_path / "found.csv").write_text("".join((root / "tubes.csv").read_text().splitlines(True)[:17]))
    command("evaluate", f"predictions={tmp_path / 'found.csv'}", f"truth={root / 'tubes.csv'}", f"output={tmp_path}")
    assert read(tmp_path, "metrics.json")["test/video_map_50"] == pytest.approx(1 / 3)


def test_class_folders_train_recognition(root, fast, tmp_path):
    for index, path in enumerate(sorted(root.glob("clips/*"))):
        (tmp_path / "data" / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "data" / "ab"[index % 2])
    train(*fast, f"dataset.root={tmp_path / 'data'}", f"output={tmp_path / 'run'}")
    assert [video["label"] in "ab" for video in read(tmp_path / "run", "predictions.json")["videos"]] == [True, True]


@pytest.mark.parametrize("name", ["tubes.csv", "tubes.json"])
def test_what_predict_writes_can_be_evaluated(root, run, tmp_path, name):
    options = [f"checkpoint={run / 'model.ckpt'}", "min_score=0", "render=false"]
    command("predict", *options, f"input={root / 'clips'}", f"output={tmp_path}")
    command(
        "evaluate", f"predictions={tmp_path / name}", "dataset=custom", f"dataset.root={root}", f"output={tmp_path}"
    )
    assert read(tmp_path, "metrics.json")["test/mabo"] == pytest.approx(
        read(run, "metrics.json")["test/mabo"], abs=0.01
    )


def test_check_points_out_a_misspelt_label_and_a_forgotten_video(tmp_path, capsys):
    root = write_custom(tmp_path / "own", ["bounce"] * 5 + ["bouce", "slide"], videos=7)
    for name in ("forgotten.mp4", "v0.tubes.mp4"):
        shutil.copy(root / "clips/v0.mp4", root / "clips" / name)
    command("check", "dataset=custom", f"dataset.root={root}", f"output={tmp_path / 'out'}")
    doubts = capsys.readouterr().out.partition("Worth a look")[2]
    for expected in ("misspelt: 1", "clips/v5: 'bouce'", "beside 'bounce' in 5", "annotations: 1", "forgotten.mp4"):
        assert expected in doubts
    assert (tmp_path / "out/problems.csv").read_text().count("doubt,") == 2
    command("check", "dataset=custom", f"dataset.root={root}", "dataset.classes=[bounce]", f"output={tmp_path / 'few'}")
    assert "Worth a look" not in capsys.readouterr().out


def test_saved_generated_videos_are_a_custom_dataset_with_nothing_painted_on(tmp_path, capsys):
    command("check", "dataset.train_videos=2", "dataset.test_videos=1", "save_videos=true", f"output={tmp_path}")
    assert "Worth a look" not in capsys.readouterr().out
    for saved, drawn in zip(read_custom(tmp_path).videos, generate_synthetic(2, 1).videos, strict=True):
        assert (saved.split, len(saved.tubes)) == (drawn.split, len(drawn.tubes))
        error = np.abs(np.stack([*saved.footage.frames()]).astype(int) - np.stack([*drawn.footage.frames()]))
        x1, y1, x2, _ = drawn.tubes[0].boxes[0].astype(int)
        assert max(error.mean(), error[drawn.tubes[0].start, y1 + 1, x1:x2].mean()) < 12


@pytest.mark.parametrize(("lowest", "warns"), [(0.3, True), (0.29, False), (1, False)])
def test_evaluate_says_when_weak_tubes_were_cut(root, run, tmp_path, capsys, lowest, warns):
    content = read(run, "predictions.json")
    for video in content["videos"]:
        video["tubes"] = [{**tube, "score": lowest} for tube in video["tubes"]]
    (tmp_path / "found.json").write_text(json.dumps(content))
    command("evaluate", f"predictions={tmp_path / 'found.json'}", f"truth={root / 'tubes.csv'}", f"output={tmp_path}")
    printed = capsys.readouterr().out
    assert ("min_score=0" in printed, "marks no split" in printed) == (warns, True)


def test_a_runs_folder_stands_for_its_checkpoint(root, run, tmp_path):
    command("evaluate", f"checkpoint={run}", "dataset=custom", f"dataset.root={root}", f"output={tmp_path}")
    assert read(tmp_path, "metrics.json") == read(run, "metrics.json")
