import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from tubecnn import C3D
from tubecnn.data.datasets.jhmdb import JOINTS
from tubecnn.data.frames import clip_starts
from tubecnn.models.c3d import LAYERS
from tubecnn.ops.aggregation import Aggregator
from tubecnn.ops.joints import clip_transform, map_joints, mirror_joints, mirror_order, pool_at_joints
from tubecnn.ops.pose import pose_features
from tubecnn.structures import Joints

CUBES = C3D(1 / 64).description.cubes
CLIP = (16, 112, 112)


def receptive_centre(cell, layer, axis):
    """Section 2.2, layer by layer: x_in = s * x_out + (k - 1) / 2 - p."""
    for name in reversed(list(LAYERS)[: list(LAYERS).index(layer) + 1]):
        if name != layer:
            pool = LAYERS[name][1][axis]
            cell = pool * cell + (pool - 1) / 2
        cell = 1 * cell + (3 - 1) / 2 - 1
    return cell


@pytest.mark.parametrize("layer", LAYERS)
def test_coordinate_mapping_finds_the_nearest_receptive_field(layer):
    shape = [side // stride for side, stride in zip(CLIP, CUBES[layer].stride, strict=True)]
    indices = torch.rand(50, 3) * torch.tensor([16, 160, 160]) - torch.tensor([0, 24, 24])
    expected = [
        [min(range(shape[a]), key=lambda cell: abs(receptive_centre(cell, layer, a) - point[a])) for a in range(3)]
        for point in indices.tolist()
    ]
    assert map_joints(indices, CUBES[layer], CLIP, shape, "coordinate").tolist() == expected


def test_ratio_scaling_differs_from_it_in_deep_layers():
    point = torch.tensor([5.0, 12, 100])
    assert map_joints(point, CUBES["conv5b"], CLIP, (2, 7, 7), "coordinate").tolist() == [0, 0, 6]
    assert map_joints(point, CUBES["conv5b"], CLIP, (2, 7, 7), "ratio").tolist() == [1, 1, 6]


@pytest.mark.parametrize("neighbours", [False, True])
def test_pooling_equals_the_literal_loop(random, neighbours):
    cubes, cells = torch.randn(2, 3, 2, 4, 5), torch.tensor(random.integers((2, 4, 5), size=(2, 3, 4, 3)))
    pooled = pool_at_joints(cubes, cells, neighbours)
    steps = list(itertools.product((-1, 0, 1), repeat=3)) if neighbours else [(0, 0, 0)]
    assert pooled.shape == (2, 3, 4, len(steps), 3)
    for n, frame, joint, (p, step) in itertools.product(range(2), range(3), range(4), enumerate(steps)):
        t, y, x = np.clip(cells[n, frame, joint].numpy() + step, 0, (1, 3, 4))
        assert torch.equal(pooled[n, frame, joint, p], cubes[n, :, t, y, x])


def test_joints_go_through_the_papers_resize_and_crop():
    scale, shift = clip_transform((240, 320), (128, 171), (112, 112))
    np.testing.assert_allclose(np.array([[0, 0], [160, 120]]) * scale + shift, [[-29, -8], [56.5, 56]], atol=1e-4)


def test_mirroring_swaps_left_and_right():
    joints = Joints(np.arange(30.0).reshape(1, 15, 2), np.arange(15)[None] != JOINTS.index("left_knee"))
    mirrored = mirror_joints(joints, 100, JOINTS)
    assert mirrored.points[0, [0, 3, 4]].tolist() == [[100, 1], [92, 9], [94, 7]]
    assert [JOINTS[i] for i in np.flatnonzero(~mirrored.visible[0])] == ["right_knee"]


@pytest.mark.parametrize(
    ("frames", "layout", "step", "expected"),
    [
        (40, "overlapping", 1, [0, 8, 16, 24]),
        (35, "overlapping", 1, [0, 8, 16, 19]),
        (35, "overlapping", 2, [0, 8, 16, 18]),
        (40, "three", 1, [0, 12, 24]),
        (35, "adjacent", 1, [0, 16, 32]),
        *((frames, layout, 1, [0]) for frames in (1, 15, 16) for layout in ("overlapping", "three", "adjacent")),
    ],
)
def test_clip_layouts(frames, layout, step, expected):
    assert clip_starts(frames, 16, layout, step) == expected


def test_aggregation_does_not_depend_on_batching_and_equals_its_definition(random):
    values, real = torch.randn(5, 4, 3), torch.arange(20).view(5, 4) < 17
    frames = values[real]
    moments = [frames[:9].mean(0), frames[8:].mean(0), frames.std(0, correction=0)]
    expected = {
        "mean": values.mean(0).view(1, -1),
        "max_min": torch.cat([values.amax(0), -values.amin(0)]).view(1, -1),
        "moments": F.normalize(torch.stack(moments)).view(1, -1),
        None: values.flatten(1),
    }
    size = int(random.integers(1, 6))
    for name, descriptor in expected.items():
        aggregator = Aggregator(name)
        for batch in zip(values.split(size), real.split(size), strict=True):
            aggregator.add(*batch)
        torch.testing.assert_close(aggregator.result(), descriptor / descriptor.norm(dim=1, keepdim=True))


def test_pose_ignores_place_size_and_hidden_joints_but_not_motion(random):
    points, visible = torch.randn(9, 5, 2) * 20, torch.rand(9, 5) < 0.8
    features = pose_features(points, visible)
    moved = torch.where(visible[..., None], points * 3 + 50, math.pi)
    torch.testing.assert_close(pose_features(moved, visible), features, atol=1e-3, rtol=0)
    assert not torch.allclose(pose_features(points + 9 * torch.arange(9.0).view(9, 1, 1), visible), features, atol=0.1)
    assert not pose_features(points, visible & False).any()


@pytest.mark.parametrize(
    "pair",
    [
        "left_knee right_knee",
        "LKnee RKnee",
        "Left_Knee Right_Knee",
        "kneeLeft kneeRight",
        "KNEE-L KNEE-R",
        "l.knee2 r.knee2",
    ],
)
def test_pairs_are_found_however_they_are_spelled(pair):
    assert mirror_order(["Lip", *pair.split(), "Rip", "头", "颈"]) == [0, 2, 1, 3, 4, 5]
