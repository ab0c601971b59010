import numpy as np
import pytest
import torch

from tests.builders import literal_iou, random_boxes, still_tube
from tubecnn.ops.anchors import anchor_grid, fit_anchors
from tubecnn.ops.boxes import box_iou, clip_boxes, decode_boxes, encode_boxes, flip_boxes, grow_boxes, mean_boxes
from tubecnn.ops.sampling import match_anchors, sample_indices, sample_mask
from tubecnn.ops.tubes import boxes_at, tube_iou, tube_nms
from tubecnn.structures import CubeGeometry, Tube


def test_iou_equals_the_literal_one_for_arrays_and_tensors(random):
    a, b = random_boxes(random, 6), random_boxes(random, 5)
    expected = np.array([[literal_iou(x, y) for y in b] for x in a])
    np.testing.assert_allclose(box_iou(a[:, None], b), expected, atol=1e-6)
    np.testing.assert_allclose(box_iou(torch.tensor(a)[:, None], torch.tensor(b)), expected, atol=1e-6)


def test_touching_and_empty_boxes_do_not_overlap():
    assert box_iou(np.array([0.0, 0, 10, 10]), np.array([10.0, 0, 20, 10])) == 0
    assert box_iou(np.zeros(4), np.zeros(4)) == 0


def test_decoding_inverts_encoding(random):
    boxes, reference = (torch.tensor(random_boxes(random, 9)) for _ in range(2))
    torch.testing.assert_close(decode_boxes(encode_boxes(boxes, reference), reference), boxes, atol=1e-3, rtol=0)


def test_box_helpers_on_worked_cases():
    box = torch.tensor([10.0, 20, 30, 60])
    assert flip_boxes(box, 100).tolist() == [70, 20, 90, 60]
    assert grow_boxes(box, 0.25).tolist() == [5, 10, 35, 70]
    assert clip_boxes(torch.tensor([-5.0, 70, 120, 90]), (50, 100)).tolist() == [0, 49, 100, 50]
    assert mean_boxes(torch.stack([box, box * 3, box * 9]), torch.tensor([True, True, False])).tolist() == [
        20,
        40,
        60,
        120,
    ]


def test_tube_iou_multiplies_the_spatial_and_temporal_overlaps():
    a, b = still_tube("a", 0, 10, (0, 0, 10, 10)), still_tube("a", 5, 20, (0, 0, 10, 20))
    assert tube_iou(a, b) == tube_iou(b, a) == pytest.approx(0.5 * 5 / 20)
    assert tube_iou(a, still_tube("a", 10, 12, (0, 0, 10, 10))) == 0


def test_tube_nms_drops_duplicates_and_fragments_only():
    best = still_tube("a", 0, 30, score=0.9)
    duplicate, fragment = still_tube("a", 0, 30, (11, 10, 31, 50), 0.8), still_tube("a", 4, 8, score=0.7)
    other_class, repeat = still_tube("b", 0, 30, score=0.6), still_tube("a", 35, 45, score=0.5)
    neighbour = still_tube("a", 0, 30, (50, 10, 70, 50), 0.4)
    kept = tube_nms([neighbour, fragment, best, repeat, duplicate, other_class], 0.3)
    assert kept == [best, other_class, repeat, neighbour]


def test_boxes_at_places_a_tube_on_any_frames():
    tube = Tube("a", 3, np.arange(12, dtype=np.float32).reshape(3, 4))
    boxes, present = boxes_at([tube], np.array([[2, 3], [5, 6]]))
    assert present.tolist() == [[[False, True], [True, False]]]
    assert boxes[0, :, :, 3].tolist() == [[0, 3], [11, 0]]


def test_anchors_find_the_clusters_of_window_means(random):
    sizes = np.array([[10, 20], [60, 30], [40, 90]])
    tubes = [still_tube("a", 0, 12, (0, 0, *(size + random.normal(0, 0.3, 2)))) for size in np.repeat(sizes, 9, 0)]
    np.testing.assert_allclose(fit_anchors(tubes, 8, 3), sizes, atol=0.5)


def test_anchors_use_the_mean_box_and_survive_too_few_sizes():
    pulsing = Tube("a", 0, np.array([[0, 0, 10, 10], [0, 0, 30, 50]] * 2, dtype=np.float32))
    assert fit_anchors([pulsing], 8, 12).tolist() == [[20, 30]] * 12


def test_anchor_grid_is_centred_on_the_cells():
    geometry = CubeGeometry(1, (8, 16, 16), (3.5, 7.5, 7.5))
    grid = anchor_grid(torch.tensor([[4.0, 8], [16, 16]]), geometry, 2, 3).view(2, 3, 2, 4)
    assert grid[1, 2].tolist() == [[38, 20, 42, 28], [32, 16, 48, 32]]


def test_matching_follows_the_papers_rule(random):
    anchors, truth = torch.tensor(random_boxes(random, 300)), torch.tensor(random_boxes(random, 2, 3))
    truth[1, 1:] = 0
    matched, positive, negative = match_anchors(anchors, truth, 0.7, 0.3)
    for clip, count in enumerate([3, 1]):
        overlaps = box_iou(truth[clip, :count, None], anchors)
        best = (overlaps == overlaps.amax(1, keepdim=True)).any(0)
        assert torch.equal(positive[clip], best | (overlaps > 0.7).any(0))
        assert torch.equal(negative[clip], ~best & (overlaps <= 0.3).all(0))
        assert torch.equal(matched[clip, positive[clip] & ~best], overlaps.argmax(0)[positive[clip] & ~best])


def test_a_small_actor_keeps_its_best_anchor_beside_a_large_one():
    anchors = torch.tensor([[0.0, 0, 100, 100], [0, 0, 80, 80]])
    matched, positive, _ = match_anchors(anchors, torch.tensor([[[0.0, 0, 100, 100], [0, 0, 20, 20]]]), 0.7, 0.7)
    assert matched.tolist() == [[0, 1]]
    assert positive.all()


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_sampling_takes_the_count_from_the_candidates(count):
    candidates = torch.rand(3, 40) < 0.5
    chosen = sample_mask(candidates, torch.tensor(count))
    assert chosen.sum() == min(count, candidates.sum())
    assert not (chosen & ~candidates).any()
    indices, valid = sample_indices(candidates, count)
    assert valid.sum(1).tolist() == candidates.sum(1).clamp(max=count).tolist()
    assert all(len(set(row)) == len(row) for row in indices.tolist())
