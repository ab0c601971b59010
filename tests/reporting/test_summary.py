from tubecnn.reporting.summary import summary

SCORES = {
    "protocol/act": 1.0,
    "test/accuracy": 0.5,
    "test/auc_20": 0.4,
    "test/class_video_ap_50/run": 0.3,
    "test/video_map_05": 0.25,
    "test/frame_map_50": 0.123,
    "val/frame_map_50": 0.9,
}


def test_the_main_test_scores_come_first_and_in_percent():
    header, *rows = summary(SCORES, 268).splitlines()
    assert "268 test videos (act)" in header
    assert [row.split() for row in rows] == [
        ["test/frame_map_50", "12.3"],
        ["test/video_map_05", "25.0"],
        ["test/accuracy", "50.0"],
    ]


def test_few_test_videos_get_a_caution():
    assert "one video is 25 %" in summary(SCORES, 4)
