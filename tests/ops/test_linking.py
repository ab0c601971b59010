import itertools
from collections import defaultdict

import numpy as np
import pytest

from tests.builders import detector_settings, literal_iou, random_boxes
from tubecnn.ops.linking import Linker, join_pieces
from tubecnn.ops.paths import link_partial
from tubecnn.ops.trellis import Proposals, top_tubes, trellis
from tubecnn.ops.trimming import active_spans

LEFT, RIGHT, FAR = (0, 0, 20, 40), (50, 0, 70, 40), (100, 50, 120, 90)
DEFAULTS = detector_settings().linking


def random_clips(random, count):
    sizes = random.integers(1, 4, count)
    return [Proposals(random_boxes(random, k, 2, extent=20), random.random(k), np.ones((k, 2))) for k in sizes]


def terms(clips, path):
    actionness = [clip.actionness[node] for clip, node in zip(clips, path, strict=True)]
    boxes = [clip.boxes[node] for clip, node in zip(clips, path, strict=True)]
    return actionness, [literal_iou(a[-1], b[0]) for a, b in itertools.pairwise(boxes)]


def all_paths(clips):
    return itertools.product(*(range(len(clip.actionness)) for clip in clips))


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("count", [1, 7, 40])
def test_top_paths_equal_brute_force_on_equation_2(random, length, count):
    clips = random_clips(random, length)
    scored = []
    for path in all_paths(clips):
        actionness, overlaps = terms(clips, path)
        scored.append((np.mean(actionness) + (np.mean(overlaps) if overlaps else 0), path))
    expected = sorted(scored, reverse=True)[:count]
    found = top_tubes(clips, count)
    assert [tube.score for tube in found] == pytest.approx([score for score, _ in expected], abs=1e-6)
    for tube, (_, path) in zip(found, expected, strict=True):
        np.testing.assert_array_equal(
            tube.boxes, np.concatenate([c.boxes[n] for c, n in zip(clips, path, strict=True)])
        )


def test_the_best_partial_path_equals_brute_force(random):
    clips = random_clips(random, 5)
    scored = []
    for first, last in itertools.combinations(range(6), 2):
        for path in all_paths(clips[first:last]):
            actionness, overlaps = terms(clips[first:last], path)
            if min(overlaps, default=1) >= 0.1:
                nodes = [-1] * first + list(path) + [-1] * (5 - last)
                scored.append((sum(actionness) + sum(overlaps) - len(overlaps), nodes))
    assert link_partial(*trellis(clips), 0.1).tolist() == max(scored)[1]


def test_spans_bridge_short_gaps_only():
    mask = np.array([0, 1, 1, 0, 0, 1, 0, 0, 0, 1], dtype=bool)
    assert active_spans(mask, 2) == [(1, 6), (9, 10)]
    assert active_spans(mask, 0) == [(1, 3), (5, 6), (9, 10)]
    assert active_spans(mask & False, 2) == []


def scene(frames, actors):
    """Proposals for ``{box: [(start, stop), ...]}``: each actor, a near copy of it, and background."""
    for start in range(0, frames, 8):
        times = np.arange(start, min(start + 8, frames))
        rows = [(FAR, 0.001, np.ones(len(times)))]
        for box, spans in actors.items():
            active = np.any([(times >= a) & (times < b) for a, b in spans], axis=0)
            score = 0.9 if active.any() else 0.01
            rows += [(box, score, active), (np.add(box, 2), score * 0.8, active)]
        boxes, actionness, presence = (np.array(column, dtype=np.float32) for column in zip(*rows, strict=True))
        yield Proposals(np.repeat(boxes[:, None], len(times), axis=1), actionness, presence)


def link(clips, **changes):
    """``(start, stop, box)`` of each tube, checking that its pieces join up and stay on one actor."""
    linker = Linker(DEFAULTS.model_copy(update=changes))
    windows = [*filter(None, map(linker.push, clips)), linker.finish()]
    pieces = defaultdict(list)
    unfinished = frozenset()
    for window in windows:
        for key, piece in window.pieces.items():
            assert window.start <= piece.start < piece.stop <= window.stop
            assert not pieces[key] or (key in unfinished and pieces[key][-1].stop == piece.start)
            pieces[key].append(piece)
        unfinished = window.unfinished
    assert not unfinished
    tubes = []
    for parts in pieces.values():
        (box,) = np.unique(np.concatenate([part.boxes for part in parts]), axis=0)
        tubes.append((parts[0].start, parts[-1].stop, tuple(box.tolist())))
    return sorted(tubes)


def test_actors_and_repeats_come_out_as_separate_trimmed_tubes():
    actors = {LEFT: [(3, 21), (45, 77)], RIGHT: [(10, 60)]}
    assert link(scene(77, actors)) == [(3, 21, LEFT), (10, 60, RIGHT), (45, 77, LEFT)]


@pytest.mark.parametrize("window", [1, 3, 7, 64])
def test_the_result_does_not_depend_on_the_window(random, window):
    actors = {}
    for box in (LEFT, RIGHT):
        edges = np.cumsum(random.integers(10, 70, 8)).tolist()
        actors[box] = list(zip(edges[::2], edges[1::2], strict=True))
    expected = sorted((a, b, box) for box, spans in actors.items() for a, b in spans)
    assert link(scene(563, actors), window=window, lookahead=3) == expected


@pytest.mark.parametrize("window", [1, 2, 3, 4, 5])
def test_a_short_lapse_does_not_cut_a_tube_even_at_a_border(window):
    assert link(scene(64, {LEFT: [(0, 24), (32, 64)]}), window=window, lookahead=3) == [(0, 64, LEFT)]


@pytest.mark.parametrize("window", [2, 64])
def test_without_trimming_tubes_span_the_video(window):
    tubes = link(scene(45, {LEFT: [(8, 24)], RIGHT: [(0, 45)]}), trim=False, window=window, lookahead=2)
    assert tubes == [(0, 45, LEFT), (0, 45, RIGHT)]


@pytest.mark.parametrize("trim", [True, False])
def test_nothing_is_a_valid_result_and_one_frame_a_valid_video(trim):
    assert link(scene(30, {}), trim=trim) == []
    assert link(scene(1, {LEFT: [(0, 1)]}), trim=trim) == [(0, 1, LEFT)]


def test_the_linker_settles_as_clips_arrive():
    linker = Linker(DEFAULTS.model_copy(update={"window": 4, "lookahead": 2}))
    settled = 0
    for index, clip in enumerate(scene(800, {LEFT: [(0, 800)]})):
        if window := linker.push(clip):
            settled = window.stop
        assert (index + 1) * 8 - settled < 6 * 8


def steady(boxes, actionness, presence=1.0):
    """One clip of proposals that stand still."""
    boxes = np.repeat(np.array(boxes, dtype=np.float32)[:, None], 8, axis=1)
    return Proposals(boxes, np.array(actionness), np.full((len(boxes), 8), presence))


def test_a_weaker_repeat_is_found_too():
    clips = [steady([LEFT], [score]) for score in [0.95] * 4 + [0.01] * 6 + [0.35] * 6]
    assert link(clips) == [(0, 32, LEFT), (80, 128, LEFT)]


def test_doubtful_presence_does_not_end_a_tube_at_a_border():
    assert link([steady([LEFT], [0.9], presence=0.35)] * 12, window=3, lookahead=2) == [(0, 96, LEFT)]


@pytest.mark.parametrize("trim", [True, False])
def test_actors_who_brush_past_each_other_at_a_border_both_go_on(trim):
    clips = [steady([LEFT, (12, 0, 32, 40)], [0.9, 0.8]) for _ in range(8)]
    clips[2].boxes[1, -1] = (9, 0, 29, 40)
    linker = Linker(DEFAULTS.model_copy(update={"trim": trim, "window": 3, "lookahead": 2}))
    windows = [*filter(None, map(linker.push, clips)), linker.finish()]
    assert [set(window.pieces) for window in windows] == [{0, 1}] * 3


@pytest.mark.parametrize("window", [1, 2, 64])
def test_a_tube_runs_straight_between_seen_frames_across_borders(random, window):
    guesses = np.float32(LEFT) + random.uniform(0, 3, (40, 4)).astype(np.float32)
    clips = [Proposals(part[None], np.float32([0.9]), np.ones((1, 8), np.float32)) for part in np.split(guesses, 5)]
    linker = Linker(DEFAULTS.model_copy(update={"window": window, "lookahead": 1}), frame_step=4)
    windows = [*filter(None, map(linker.push, clips)), linker.finish()]
    boxes = join_pieces([piece for each in windows for piece in each.pieces.values()], 0).boxes
    straight = [np.linspace(guesses[first], guesses[first + 4], 4, endpoint=False) for first in range(0, 36, 4)]
    np.testing.assert_allclose(boxes, np.concatenate([*straight, guesses[36:]]), atol=1e-4)
