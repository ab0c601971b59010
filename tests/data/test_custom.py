"""Users' own annotations, as they really save them."""

import pytest

from tests.builders import checked, numbered_frames, write_custom, write_pictures, write_video
from tubecnn.data.cache import shared_cache
from tubecnn.data.checks import check_dataset
from tubecnn.data.datasets.custom import read_custom
from tubecnn.data.selection import train_on_another
from tubecnn.data.tubes_csv import read_tubes_csv
from tubecnn.errors import UserError
from tubecnn.structures import Annotations

HEADER = "video,frame,track,label,x1,y1,x2,y2"
ROWS = ["a.mp4,3,1,run,1.5,2,30,40", "a.mp4,4,1,run,2.5,2,31,40", "b/c.mp4,0,1,wave,5,5,9,9", "b/c.mp4,0,2,run,1,1,9,9"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def content(annotations):
    return {v.id: sorted((t.label, t.start, t.boxes.tolist()) for t in v.tubes) for v in annotations.videos}


def table(tmp_path, text, gaps=None):
    (tmp_path / "tubes.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_tubes_csv(tmp_path / "tubes.csv", gaps)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "My labels,,,\n\n" + CLEAN.replace("\n", "\n,,,,,,,\n"),
        CLEAN.replace(HEADER, "Video,FRAME,Track,Label,X1,Y 1,x_2,Y2"),
        CLEAN.replace("4,1,run", "4.0,1.0,Run").replace("b/c", "b\\c"),
        "\n".join([HEADER, *ROWS[::-1], HEADER, ROWS[0]]),
        "\n".join(",".join(['"a, note"', *line.split(",")[::-1]]) for line in [HEADER, *ROWS]),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert content(table(tmp_path, text)) == {
        "a": [("run", 3, [[1.5, 2, 30, 40], [2.5, 2, 31, 40]])],
        "b/c": [("run", 0, [[1, 1, 9, 9]]), ("wave", 0, [[5, 5, 9, 9]])],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("x2,y2", "w,h"), "line 1: its header lacks x2, y2"),
        ("\n".join(ROWS), "line 1: it has no header"),
        (CLEAN.replace("2.5", "n/a"), "line 3: x1 is 'n/a'"),
        (CLEAN.replace("2.5", "nan"), "line 3: x1 is 'nan'"),
        (CLEAN.replace("2.5", "2,5"), "line 3: it has more cells"),
        (CLEAN.replace("2.5", '"1,250"'), "line 3: .*thousands or decimals"),
        (CLEAN.replace(",4,1,", ",3,1,"), "line 3: line 2 has another box"),
        (CLEAN.replace(",4,1,", ",4.5,1,"), "line 3: frame is '4.5'"),
        (CLEAN.replace(",4,1,", ",99999999999,1,"), "line 3: frame"),
        (CLEAN.replace(",4,1,", ",9,1,"), "line 2: .*dataset.gaps=interpolate"),
        (CLEAN.replace("wave", ""), "line 4: label is empty"),
        (CLEAN.replace("wave", "café").encode("cp1252"), "line 4: this is not UTF-8"),
    ],
)
def test_a_faulty_table_gets_its_file_line_and_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"tubes\.csv, {message}"):
        table(tmp_path, text)


def test_keyframes_are_interpolated_and_a_huge_track_is_refused(tmp_path):
    (tube,) = table(tmp_path, f"{HEADER}\na,0,1,run,0,0,10,10\na,4,1,run,8,0,18,10", "interpolate").videos[0].tubes
    assert tube.boxes[:, 0].tolist() == [0, 2, 4, 6, 8]
    rows = [f"a,{frame},{track},run,0,0,9,9" for track in range(1000) for frame in (0, 9_999_999)]
    with pytest.raises(UserError, match="the limit is"):
        table(tmp_path, "\n".join([HEADER, *rows]), "interpolate")


def cvat(tracks, source="clip.mp4"):
    task = f"<size>12</size><source>{source}</source><labels><label><name>run</name></label></labels>"
    size = "<original_size><width>64</width><height>48</height></original_size>"
    return f"<annotations><version>1.1</version><meta><task>{task}{size}</task></meta>{tracks}</annotations>"


def box(frame, x, outside=0):
    return f'<box frame="{frame}" outside="{outside}" keyframe="1" xtl="{x}" ytl="2" xbr="{x + 20}" ybr="40"/>'


def test_cvat_tracks_glide_stop_at_outside_and_else_last_to_the_end(tmp_path):
    write_video(tmp_path / "videos/clip.mp4", numbered_frames(12))
    track = f'<track id="0" label="run">{box(1, 0)}{box(3, 4)}{box(5, 4, 1)}{box(9, 10)}</track>'
    (tmp_path / "annotations.xml").write_text(cvat(track))
    (video,) = checked(read_custom(tmp_path)).videos
    assert video.id == "videos/clip"
    assert [(t.start, t.boxes[:, 0].tolist()) for t in video.tubes] == [(1, [0, 2, 4, 4]), (9, [10, 10, 10])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (cvat('<track id="7" label="run"><polygon frame="0"/></track>'), "track 7 has a polygon"),
        (cvat('<image id="0"/>'), "CVAT for video"),
        (cvat("<track>"), "not well-formed"),
        (cvat(f'<track id="0" label="run">{box(0, 0).replace("ytl", "y")}</track>'), "bad value: 'ytl'"),
    ],
)
def test_other_exports_are_explained(tmp_path, text, message):
    (tmp_path / "annotations.xml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_custom(tmp_path)


def test_class_folders_hold_videos_or_frame_folders_and_may_be_split(tmp_path):
    write_video(tmp_path / "train/run/a.MP4", numbered_frames(3))
    write_pictures(tmp_path / "Test/wave/b", numbered_frames(4))
    (tmp_path / "train/run/._a.MP4").write_text("litter")
    found = [(v.id, v.label, v.split, v.frames) for v in checked(read_custom(tmp_path)).videos]
    assert found == [("Test/wave/b", "wave", "test", 4), ("train/run/a", "run", "train", 3)]


def test_a_missing_split_is_seeded_by_video_and_covers_each_class(tmp_path):
    rows = [f"v{index}.mp4,0,0,{'ab'[index % 2]},0,0,9,9" for index in range(40)]

    def held(rows, seed):
        table(tmp_path, "\n".join([HEADER, *rows]))
        return {(video.id, video.label) for video in read_custom(tmp_path, seed=seed).split("test")}

    assert held(rows, 0) == held(rows[::-1], 0) != held(rows, 1)
    assert sorted(label for _, label in held(rows, 0)) == list("aaaabbbb")


@pytest.mark.parametrize(
    ("row", "kind", "error"),
    [
        ("absent.mp4,0,0,run,1,1,9,9", "missing media", True),
        ("tubes.csv,0,0,run,1,1,9,9", "unreadable media", True),
        ("clips/v0.mp4,40,5,run,1,1,9,9", "tube past the end", True),
        ("clips/v0.mp4,0,5,run,20,20,9,9", "empty box", True),
        ("clips/v0.mp4,0,5,run,100,100,200,200", "box outside the picture", True),
        ("clips/v0.mp4,0,5,run,-1,1,9,50", "box over the edge", False),
        ("other.mp4,0,0,run,0.1,0.1,0.5,0.9", "normalised boxes", True),
    ],
)
def test_each_kind_of_problem_is_found(tmp_path, row, kind, error):
    write_video(write_custom(tmp_path, videos=1) / "other.mp4", numbered_frames(3))
    with (tmp_path / "tubes.csv").open("a") as file:
        file.write(row)
    problems = check_dataset(read_custom(tmp_path), shared_cache(1)).problems
    assert [(problem.kind, problem.error) for problem in problems] == [(kind, error)]


@pytest.mark.parametrize("second", ["a.mp4", "copy.mp4"])
def test_one_video_in_two_splits_is_an_error_even_under_another_name(tmp_path, second):
    (tmp_path / "copy.mp4").write_bytes(write_video(tmp_path / "a.mp4", numbered_frames(3)).read_bytes())
    table(tmp_path, f"{HEADER},split\na.mp4,0,0,run,1,1,9,9,Training\n{second},1,0,run,1,1,9,9,TEST")
    with pytest.raises(UserError, match="video in two splits"):
        checked(read_custom(tmp_path))


def test_labels_that_were_typed_differently_are_one_class(tmp_path):
    labels = ["café", "café", "CAFÉ.", "cafe\u0301", "\uff43afé"]
    rows = "".join(f"a.mp4,{frame},0,{label},1,2,3,4\n" for frame, label in enumerate(labels))
    (tmp_path / "tubes.csv").write_text(f"video,frame,track,label,x1,y1,x2,y2\n{rows}", "utf-8")
    found = read_tubes_csv(tmp_path / "tubes.csv")
    assert (found.classes, [len(tube) for tube in found.videos[0].tubes]) == (("café",), [5])


def test_points_that_may_mark_thousands_beside_decimal_commas_are_refused(tmp_path):
    rows = "video;frame;track;label;x1;y1;x2;y2\na.mp4;0;0;run;10,5;2;30;40\na.mp4;1;0;run;1.100;2;1.262;40\n"
    (tmp_path / "tubes.csv").write_text(rows)
    with pytest.raises(UserError, match="line 3: a point may mark thousands"):
        read_tubes_csv(tmp_path / "tubes.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (['a.mp4,0,0,run,1,1,9,9,,"blurry', "a.mp4,1,0,run,1,1,9,9,,"], "line 2: a double quote is not closed"),
        (["a.mp4,0,0,run,1,1,9,9,0.5,", "a.mp4,1,0,run,1,1,9,9,,"], "line 3: score is empty"),
    ],
)
def test_rows_and_scores_are_never_lost_silently(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        table(tmp_path, "\n".join([f"{HEADER},confidence,notes", *rows]))


def test_annotations_that_are_not_found_do_not_become_class_folders(tmp_path):
    write_video(tmp_path / "clips/a.mp4", numbered_frames(3))
    write_pictures(tmp_path / "outputs/today/previews", numbered_frames(2))
    (tmp_path / "outputs/today/check.log").touch()
    with pytest.raises(UserError, match="clips would be its only class"):
        read_custom(tmp_path)
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/tubes.csv").touch()
    with pytest.raises(UserError, match=r"dataset\.root=.*labels/tubes\.csv"):
        read_custom(tmp_path)


def test_test_videos_come_from_training_if_need_be_and_copies_stay_together(tmp_path):
    for index in range(12):
        write_video(tmp_path / f"train/{'ab'[index // 6]}/{index}.mp4", numbered_frames(2 + index // 2))
    write_video(tmp_path / "val/a/x.mp4", numbered_frames(20))
    for seed in range(4):
        assert len(checked(read_custom(tmp_path, seed=seed)).split("test")) == 4
    assert len(read_custom(tmp_path, test_share=1).split("test")) == 12


def test_a_cvat_job_may_cover_part_of_its_video_and_what_is_not_read_is_reported(tmp_path):
    for name in "ab":
        write_video(tmp_path / f"{name}.mp4", numbered_frames(24 + (name == "b")))
    shape = '<box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="action">run</attribute></box>'
    job = "<meta><job><size>12</size></job><source>a.mp4</source></meta>"
    (tmp_path / "1.xml").write_text(f'<annotations>{job}<track id="0" label="person">{shape}</track></annotations>')
    found = checked(read_custom(tmp_path))
    assert [(video.frames, len(video.tubes[0])) for video in found.videos] == [(24, 12)]
    assert [problem.kind for problem in found.problems] == ["partly annotated", "attributes ignored", "left out"]
    (tmp_path / "2.xml").write_text(f"<annotations>{job}</annotations>")
    with pytest.raises(UserError, match=r"both annotate a\.mp4"):
        read_custom(tmp_path)


def test_a_users_boxes_are_checked_strictly_beside_an_official_dataset(tmp_path):
    write_video(tmp_path / "a.mp4", numbered_frames(3))
    table(tmp_path, f"{HEADER}\na.mp4,0,0,run,300,300,400,400")
    official = Annotations(("run",), (), layout="somewhere")
    with pytest.raises(UserError, match="box outside the picture"):
        checked(train_on_another(read_custom(tmp_path, test_share=0), official))
