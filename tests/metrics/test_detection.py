from dataclasses import replace

import numpy as np
import pytest

from tests.builders import literal_iou, random_boxes, record, still_tube
from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.metrics.detection import Accuracy, FrameMAP, ProposalRecall, TemporalMAP, VideoMAP
from tubecnn.metrics.precision import average_precision
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.structures import Span, Tube

CLASSES = ("a", "b", "never_true")


def literal_ap(truths, detections, overlap, threshold):
    """VOC 2010, one detection at a time. Truths are (place, item); detections are (score, place, item)."""
    free, hits = list(truths), []
    for _, place, item in sorted(detections, key=lambda d: -d[0]):
        rivals = [(overlap(item, other), i) for i, (where, other) in enumerate(free) if where == place]
        hits.append(bool(rivals) and max(rivals)[0] >= threshold)
        if hits[-1]:
            free.pop(max(rivals)[1])
    precision = [sum(hits[: i + 1]) / (i + 1) for i in range(len(hits))]
    return sum(max(precision[i:]) for i, hit in enumerate(hits) if hit) / len(truths)


def literal_tube_iou(a, b):
    shared = sorted(set(range(a.start, a.stop)) & set(range(b.start, b.stop)))
    if not shared:
        return 0
    spatial = np.mean([literal_iou(a.boxes[t - a.start], b.boxes[t - b.start]) for t in shared])
    return spatial * len(shared) / (max(a.stop, b.stop) - min(a.start, b.start))


def random_videos(random):
    for _ in range(6):
        truth, found = [], []
        for label in ("a", "b", "a", "a")[: random.integers(5)]:
            start, box = int(random.integers(4)), random_boxes(random, extent=30)
            truth.append(still_tube(label, start, start + int(random.integers(4, 9)), box))
        for source in [*truth, *truth, still_tube("b", 2, 6)]:
            boxes = (source.boxes + random.normal(0, 0.7, source.boxes.shape))[: random.integers(3, 9)]
            label = source.label if random.random() < 0.8 else str(random.choice(CLASSES))
            found.append(Tube(label, source.start, boxes, random.random(), random.random(len(boxes))))
        yield record(*found), record(*truth)


def test_both_maps_equal_the_literal_loop(random):
    videos, thresholds = list(random_videos(random)), (0.2, 0.5, 0.75)
    frame, video = FrameMAP(CLASSES, thresholds), VideoMAP(CLASSES, thresholds)
    for predicted, truth in videos:
        frame.update(predicted, truth)
        video.update(predicted, truth)
    expected_frame, expected_video = [], []
    for label in CLASSES:
        truths = [(i, t) for i, (_, v) in enumerate(videos) for t in v.tubes if t.label == label]
        found = [(t.score, i, t) for i, (v, _) in enumerate(videos) for t in v.tubes if t.label == label]
        if truths:
            expected_video.append([literal_ap(truths, found, literal_tube_iou, x) for x in thresholds])
            true_boxes = [((i, t.start + f), box) for i, t in truths for f, box in enumerate(t.boxes)]
            boxes = [(t.frame_scores[f], (i, t.start + f), b) for _, i, t in found for f, b in enumerate(t.boxes)]
            expected_frame.append([literal_ap(true_boxes, boxes, literal_iou, x) for x in thresholds])
    np.testing.assert_allclose(video.compute(), np.mean(expected_video, axis=0))
    np.testing.assert_allclose(frame.compute(), np.mean(expected_frame, axis=0))


def test_ap_on_a_worked_case_and_on_ties():
    hits = np.array([[True], [False], [False], [True], [True]])
    assert average_precision(np.array([5.0, 4, 3, 2, 1]), hits, 4) == pytest.approx((1 + 0.6 + 0.6) / 4)
    for order in (hits, hits[::-1]):
        assert average_precision(np.ones(5), order, 3) == pytest.approx(0.6)
    assert average_precision(np.zeros(0), hits[:0], 3) == 0


def test_false_alarms_in_frames_without_action_count():
    metric = FrameMAP(["a"])
    metric.update(record(still_tube("a", 0, 20, score=0.9)), record(still_tube("a", 0, 10)))
    assert metric.compute().item() == pytest.approx(0.5)


def test_recall_ignores_the_class_and_accuracy_skips_unlabelled_videos():
    recall, accuracy = ProposalRecall(), Accuracy()
    recall.update(record(still_tube("b", 0, 6)), record(still_tube("a", 0, 10), still_tube("a", 20, 30)))
    for predicted, true in [("a", "a"), ("a", "b"), (None, "b"), ("a", None), ("b", "b")]:
        accuracy.update(record(label=predicted), record(label=true))
    assert (recall.compute().item(), accuracy.compute().item()) == (0.5, 0.5)


@pytest.mark.parametrize(("keep", "expected"), [(True, 1.0), (False, 0.0)])
def test_the_truth_scores_one_and_nothing_scores_zero(keep, expected):
    annotations = generate_synthetic(12, 1)
    board = Scoreboard.of_tubes(annotations.classes)
    for video in annotations.videos:
        board.update(video if keep else replace(video, tubes=(), label=None), video)
    names = ["accuracy", "frame_map_50", "proposal_recall_50", *(f"video_map_{x}" for x in (20, 50, "50_95", 75))]
    scores = board.compute()
    assert [scores[name] for name in [*names, "temporal_map_50", "mabo"]] == pytest.approx([expected] * 9)
    assert [scores["auc_50"], scores["error_missed"]] == pytest.approx([0.6 * expected, 1 - expected])


def test_each_threshold_is_reported_under_its_own_name():
    board = Scoreboard.of_tubes(["a"])
    board.update(record(still_tube("a", 0, 29, score=1.0)), record(still_tube("a", 0, 40)))  # IoU 0.725
    scores = board.compute()
    assert [scores[f"video_map_{name}"] for name in (20, 50, 75, "50_95")] == [1, 1, 0, 0.5]


def test_the_act_protocol_takes_trapezoids_under_the_raw_curve():
    hits = np.array([[True], [False], [True]])
    assert average_precision(np.array([3.0, 2, 1]), hits, 2, "act") == pytest.approx(0.5 + 0.5 * (1 / 2 + 2 / 3) / 2)


@pytest.mark.parametrize(
    ("wrong", "kind"),
    [
        (still_tube("a", 0, 1, (50, 50, 90, 90), 0.9), "localisation"),
        (still_tube("a", 5, 6, score=0.9), "class"),
        (still_tube("a", 9, 10, score=0.9), "time"),
        (still_tube("a", 5, 6, (50, 50, 90, 90), 0.9), "other"),
    ],
)
def test_each_kind_of_error_takes_its_share(wrong, kind):
    metric = FrameMAP(["a", "b"])
    metric.update(record(wrong, still_tube("a", 0, 1, score=0.5)), record(still_tube("a", 0, 1), still_tube("b", 5, 6)))
    # Class a: the wrong share falls from 1 to 1/2 as recall goes from 0 to 1. Class b is missed.
    assert {name: share for name, share in metric.errors().items() if share} == {kind: 0.75 / 2, "missed": 0.5}


def test_mabo_ignores_class_and_score_and_averages_classes():
    metric = FrameMAP(["a", "b"])
    truth = record(still_tube("a", 0, 4, (0, 0, 10, 10)), still_tube("b", 10, 11))
    metric.update(record(still_tube("b", 0, 2, (0, 0, 10, 5), 0.01)), truth)
    assert metric.mabo() == pytest.approx((0.5 * 2 / 4 + 0) / 2)


def test_temporal_ap_follows_thumos():
    truth = record(spans=(Span("a", 0, 10), Span("a", 20, 30), Span("a", 60, 70), Span(None, 40, 50)), fps=1.0)
    found = [
        Span("a", 45, 55, 0.9),  # ambiguous, so it does not count
        Span("a", 0, 7, 0.8),  # a miss: the true span takes the one that overlaps it more
        Span("a", 0, 9, 0.7),
        Span("a", 20, 25, 0.6),  # exactly 0.5 is not over the threshold
    ]
    metric = TemporalMAP(["a"], (0.4, 0.5))
    metric.update(record(spans=tuple(found)), truth)
    assert metric.compute().tolist() == pytest.approx([(1 / 2 + 2 / 3) / 3, 1 / 2 / 3])


def test_tubes_are_held_against_spans_by_their_own_times_or_the_frame_rate():
    truth = record(spans=(Span("a", 1, 2),), fps=10.0)
    for tube in (still_tube("a", 10, 20, score=1), replace(still_tube("a", 0, 3, score=1), seconds=(1.0, 2.0))):
        metric = TemporalMAP(["a"], (0.9,))
        metric.update(record(tube), truth)
        assert metric.compute().item() == 1
