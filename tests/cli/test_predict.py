import csv
import os
import shutil
import sys

import numpy as np
import pytest
import torch

from tests.builders import TINY, command, numbered_frames, read, train, write_pictures, write_video
from tubecnn import Classifier, Detector, read_video
from tubecnn.data.tubes_csv import read_tubes_csv
from tubecnn.data.tubes_json import read_tubes
from tubecnn.reporting import overlay


@pytest.fixture
def predict(finished, tmp_path):
    def run(path, *options, checkpoint=finished / "model.ckpt", output=tmp_path / "out"):
        command("predict", f"checkpoint={checkpoint}", f"input={path}", f"output={output}", *options)
        return read(output, "tubes.json")["videos"]

    return run


def test_the_command_and_python_give_the_same_tubes_at_the_videos_own_times(predict, finished, tmp_path, capsys):
    times = np.cumsum([0] + [0.04] * 9 + [0.5] * 10)
    path = write_video(tmp_path / "Vidéo (1), 100%'s.mp4", numbered_frames(20, 96, 128), times=times)
    (video,) = predict(path, "min_score=0")
    assert (video["id"], video["width"], video["height"], video["frames"]) == (path.stem, 128, 96, 20)
    assert (tmp_path / "out" / video["path"]).samefile(path)
    tubes = Detector.load(finished / "model.ckpt")(path, min_score=0)
    assert [(t["label"], t["score"]) for t in video["tubes"]] == [(t.label, t.score) for t in tubes] != []
    assert [t["start_time"] for t in video["tubes"]] == pytest.approx([times[t.start] for t in tubes])
    with (tmp_path / "out/tubes.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["time"]) for row in rows] == pytest.approx([times[int(row["frame"])] for row in rows])
    from_csv, from_json = read_tubes_csv(tmp_path / "out/tubes.csv"), read_tubes(tmp_path / "out/tubes.json")
    for a, b in zip(from_csv.videos[0].tubes, from_json.videos[0].tubes, strict=True):
        assert (a.label, a.start, a.boxes.tolist()) == (b.label, b.start, b.boxes.tolist())
    assert len(list(read_video(tmp_path / "out" / f"{path.stem}.tubes.mp4"))) == 20
    assert tubes[0].label in capsys.readouterr().out


def test_finding_nothing_is_a_result(predict, tmp_path, capsys):
    (video,) = predict(write_pictures(tmp_path / "frames", numbered_frames(1)), "min_score=1", "render=false")
    assert (video["id"], video["tubes"], "fps" in video) == ("frames", [], False)
    assert "nothing scores 1" in capsys.readouterr().out
    assert not list(tmp_path.rglob("*.mp4"))


def test_a_folder_is_finished_despite_broken_files_and_no_names_collide(predict, tmp_path):
    folder = tmp_path / "in"
    names = ["a.mp4", "a.avi", "sub/a.mp4", "a.tubes.mp4"]
    for count, name in enumerate(names, start=3):
        write_video(folder / name, numbered_frames(count))
    write_pictures(folder / "stills", numbered_frames(9))
    (folder / "broken.mov").write_bytes((folder / "a.mp4").read_bytes()[:300])
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    with pytest.raises(SystemExit, match=r"(?s)1 of 5 videos failed.*broken\.mov: it is damaged"):
        predict(folder, output=folder)
    frames = {video["id"]: video["frames"] for video in read(folder, "tubes.json")["videos"]}
    assert frames == {"a.mp4": 3, "a.avi": 4, "sub/a": 5, "stills": 9}
    assert {name: len(list(read_video(folder / f"{name}.tubes.mp4"))) for name in frames} == frames
    assert {path: path.read_bytes() for path in before} == before
    with pytest.raises(SystemExit, match=r"already has tubes\.json"):
        predict(folder, output=folder)


def test_an_interrupted_run_keeps_the_tubes_it_has_found_and_no_half_overlay(predict, tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(overlay, "paint", interrupt)
    for name in "ab":
        write_video(tmp_path / f"in/{name}.mp4", numbered_frames(9))
    with pytest.raises(SystemExit, match="130"):
        predict(tmp_path / "in", "min_score=0")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"predict.log", "tubes.json", "tubes.csv"}
    (video,) = read(tmp_path / "out", "tubes.json")["videos"]
    assert video["id"] == "a"
    assert video["tubes"]
    assert "1 of 2 videos" in capsys.readouterr().out


def test_a_checkpoint_cannot_run_code(predict, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"format": Trap()}, tmp_path / "trap.ckpt")
    with pytest.raises(SystemExit, match="holds more than tensors"):
        predict(write_video(tmp_path / "a.mp4", numbered_frames(2)), checkpoint=tmp_path / "trap.ckpt")
    assert not (tmp_path / "made").exists()


def test_labels_and_file_names_stay_text_in_the_csv(predict, finished, tmp_path):
    content = torch.load(finished / "model.ckpt")
    torch.save({**content, "classes": ["=1+1", "@a", "-b", "+c"]}, tmp_path / "model.ckpt")
    predict(
        write_video(tmp_path / "=x.mp4", numbered_frames(9)),
        "min_score=0",
        checkpoint=tmp_path / "model.ckpt",
        output=tmp_path,
    )
    with (tmp_path / "tubes.csv").open() as file:
        assert {row[column][0] for row in csv.DictReader(file) for column in ("video", "label")} == {"'"}
    assert set(read_tubes_csv(tmp_path / "tubes.csv").classes) == {"=1+1", "@a", "-b", "+c"}


@pytest.mark.parametrize(
    "model",
    [
        [*TINY, "model=recognition"],
        ["model=jdd", "model.joints=estimated", "debug=smoke", "data.max_videos=6", "logger=csv"],
    ],
)
def test_models_that_label_whole_videos_use_the_same_command(predict, tmp_path, model):
    train(*model, "dataset.train_videos=12", "dataset.test_videos=3", f"output={tmp_path / 'run'}")
    shutil.move(tmp_path / "run/model.ckpt", tmp_path)
    (video,) = predict(write_video(tmp_path / "a.mp4", numbered_frames(20)), checkpoint=tmp_path / "model.ckpt")
    assert (video["label"] in ("jump", "kick", "sidestep", "wave"), video["tubes"]) == (True, [])
    assert video["score"] == Classifier.load(tmp_path / "model.ckpt")(tmp_path / "a.mp4")[video["label"]]
    assert read_tubes(tmp_path / "out/tubes.json").videos[0].score == video["score"]
    with (tmp_path / "out/tubes.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["label"], float(row["score"])) == (video["label"], round(video["score"], 6))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], r"Add checkpoint=\.\.\. and input="),
        (["checkpoint=a", "input=nowhere"], "no video or folder at nowhere"),
        (["checkpoint=a", "inptu=b"], "Did you mean input"),
        (["checkpoint=a", "input=.", "min_score=30"], "min_score=30"),
    ],
)
def test_a_mistake_gets_one_clear_message(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("predict", *arguments, f"output={tmp_path}")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_odd_files_cost_no_others_their_results_and_none_is_skipped_silently(predict, tmp_path, capsys):
    times = [0, 0.04, 0.08, 8 * 3600, 8 * 3600 + 0.04]
    path = write_video(tmp_path / "in/night.mkv", numbered_frames(5), times=times)
    shutil.copy(path, tmp_path / "in" / os.fsdecode(b"caf\xe9.mkv"))
    (tmp_path / "in/camera.xyz").touch()
    with pytest.raises(SystemExit, match=r"(?s)1 of 2 videos failed.*not UTF-8"):
        predict(tmp_path / "in")
    assert [video["id"] for video in read(tmp_path / "out", "tubes.json")["videos"]] == ["night"]
    assert len(list(read_video(tmp_path / "out/night.tubes.mp4"))) == 5
    assert "camera.xyz" in capsys.readouterr().out
