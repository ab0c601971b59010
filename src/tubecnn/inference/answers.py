"""What a trained model says about a dataset's video, in place of its truth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tubecnn.data.sources import ClipSource
from tubecnn.errors import UserError
from tubecnn.inference.classifier import fused_scores
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.detector import Detector
from tubecnn.inference.joints import estimate_joints
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.structures import PROPOSAL, Annotations, Tube, VideoRecord


def tcnn_answer(network: TCNN, source: ClipSource, video: VideoRecord) -> VideoRecord:
    detector = Detector(network)
    if "tpn" in network.heads:
        return with_tubes(video, detector.in_dataset(video, source))
    # True tubes say where to look, but are no prediction.
    tubes = detector.classify(source.stream(video), video.size, video.tubes) if video.tubes else []
    return with_label(video, {tubes[0].label: tubes[0].score} if tubes else detector.label_whole(source.stream(video)))


def jdd_answer(describe: Describer, video: VideoRecord) -> VideoRecord:
    joints = estimate_joints(describe.network, describe.source, video) if "joints" in describe.network.heads else None
    scores = fused_scores(describe, replace(video, joints=joints or video.joints))
    return replace(with_label(video, scores), joints=joints)


def with_tubes(video: VideoRecord, tubes: Sequence[Tube]) -> VideoRecord:
    """With these ``tubes``, best first, and nothing of the truth."""
    label = tubes[0].label if tubes else None
    return replace(video, tubes=tuple(tubes), spans=(), label=label, score=None, joints=None)


def with_label(video: VideoRecord, scores: Mapping[str, float | None]) -> VideoRecord:
    """With the first class of ``scores``, and nothing of the truth."""
    label, score = next(iter(scores.items()))
    if score is not None and not math.isfinite(score):
        raise UserError(f"The model scores {video.id} as {score}: its weights are damaged. Train it again.")
    return replace(with_tubes(video, []), label=label, score=score)


def as_predictions(network: TCNN | JDD, answers: Sequence[VideoRecord]) -> Annotations:
    if isinstance(network, JDD):
        return Annotations(network.classes, tuple(answers), network.joint_names if "joints" in network.heads else ())
    return Annotations(network.classes if "recognition" in network.heads else (PROPOSAL,), tuple(answers))
