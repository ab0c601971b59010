import numpy as np
import pytest
import torch

from tests.builders import detector_settings
from tubecnn import C3D, Detector
from tubecnn.data.frames import cut_clips
from tubecnn.inference.tube_features import MAX_SLICES, TubeFeatures
from tubecnn.models.hub import build_hub_encoder
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.interpolation import through_seen_frames
from tubecnn.ops.toi_pool import toi_pool
from tubecnn.structures import Tube

SIZE = (64, 96)


def detector(*overrides, encoder=None):
    settings = detector_settings("clip.size=[32,48]", "linking.max_paths=3", *overrides)
    network = TCNN(encoder or C3D(1 / 16), settings, ["a", "b"]).eval()
    network.tpn.anchors.sizes.uniform_(10, 30)
    network.recognition.dense[-1].weight.data.normal_()
    return Detector(network)


def clips(model, frames):
    pictures = np.random.default_rng(0).integers(256, size=(frames, 32, 48, 3), dtype=np.uint8)
    return cut_clips(pictures, model.settings.clip, model.network.encoder.description)


@pytest.mark.parametrize("frames", [1, 8, 43])
@pytest.mark.parametrize("trim", ["true", "false"])
def test_streaming_equals_proposing_and_then_classifying(frames, trim):
    model = detector("linking.window=2", "linking.lookahead=1", f"linking.trim={trim}", "linking.nms_iou=1")
    streamed = model.detect(clips(model, frames), SIZE)
    staged = model.classify(clips(model, frames), SIZE, model.propose(clips(model, frames), SIZE))
    assert [(t.label, t.start, t.stop) for t in streamed] == [(t.label, t.start, t.stop) for t in staged] != []
    assert [t.score for t in streamed] == pytest.approx([t.score for t in staged], abs=1e-4)
    assert max(tube.stop for tube in streamed) == frames


def test_a_tubes_score_comes_from_toi_pooling_of_its_own_clips():
    model = detector("recognition.bins=2", "recognition.reduction=max", "recognition.margin=0", "linking.min_score=0")
    corners = np.repeat([[0, 0, 32, 32], [32, 0, 96, 64], [64, 32, 96, 64]], 8, axis=0)[3:]
    found = model.classify(clips(model, 48), SIZE, [Tube("action", 11, corners.astype(np.float32), 0.5)])
    with torch.no_grad():
        (batch,) = clips(model, 48)
        cube = model.network.encoder.encode(batch.inputs)["conv5b"][1:4].transpose(0, 2)
        cells = torch.tensor([[[[0.0, 0, 1, 1], [1, 0, 3, 2], [2, 1, 3, 2]]]])
        expected = model.network.recognition(toi_pool(cube, cells, (2, 4, 4))[0]).softmax(dim=1)[0] * 0.5
    assert {tube.label: tube.score for tube in found} == pytest.approx(
        dict(zip("ab", expected[:2].tolist(), strict=True)), rel=1e-3
    )


@pytest.mark.parametrize(("reduction", "tolerance"), [("max", 0), ("mean", 2e-3)])
def test_a_long_tubes_features_stay_small_and_right(reduction, tolerance):
    head = detector(f"recognition.reduction={reduction}").network.recognition
    slices, features = torch.rand(3001, 32, 4, 4), TubeFeatures(head)
    for part in slices.split(7):
        features.add(part)
        assert len(features._groups) <= MAX_SLICES
    with torch.no_grad():
        expected = head(head.merge(slices[None], torch.ones(1, 3001, dtype=torch.bool)))[0].softmax(dim=0)
        torch.testing.assert_close(features.probabilities(), expected, rtol=0, atol=tolerance)


def test_boxes_run_straight_between_seen_frames_and_keep_their_guesses_outside():
    guessed = np.float32([9, 0, 7, 7, 7, 4, 9, 9])[:, None].repeat(4, axis=1)
    assert through_seen_frames(guessed, 3, 4)[:, 0].tolist() == [9, 0, 1, 2, 3, 4, 9, 9]
    for step in (1, 2, 8):
        np.testing.assert_array_equal(through_seen_frames(guessed, 3, step), guessed)


@pytest.mark.parametrize("window", [2, 64])
def test_an_encoder_that_skips_frames_gives_tubes_without_jumps(tiny_hub_model, window):
    model = detector(
        "linking.trim=false",
        f"linking.window={window}",
        "linking.lookahead=1",
        encoder=build_hub_encoder(str(tiny_hub_model), "stage2", "stage1", 8),
    )
    model.network.tpn.refine.dense[-1].weight.data.normal_(std=0.05)
    boxes = model.detect(clips(model, 24), SIZE)[0].boxes
    np.testing.assert_allclose(boxes[8:17], np.linspace(boxes[8], boxes[16], 9), atol=1e-4)
    assert np.abs(np.diff(boxes[16:], 2, axis=0)).max() > 0.1
