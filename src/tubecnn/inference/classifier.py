"""Classifying a whole video with JDD, or with the recognition network alone."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from tubecnn.data.cache import ArrayCache
from tubecnn.data.video import footage_at
from tubecnn.errors import UserError
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.detector import Detector
from tubecnn.inference.joints import estimate_joints
from tubecnn.models.checkpoint import load_for_inference
from tubecnn.models.jdd import JDD
from tubecnn.models.tcnn import TCNN
from tubecnn.structures import Joints, VideoRecord

SCRATCH_BYTES = 2 * 10**9  # spares a second encoder pass after the joints are estimated


class Classifier:
    """Gives a video of one actor a score for each class."""

    def __init__(self, network: JDD | TCNN) -> None:
        self.network = network

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device | None = None) -> "Classifier":
        """Open the ``model.ckpt`` of a JDD or of recognition alone, by default on the GPU if there is one."""
        network = load_for_inference(path, device)
        if "tpn" in network.heads:
            raise UserError(f"{path} is a T-CNN checkpoint that finds tubes. Open it with tubecnn.Detector.")
        return cls(network)

    @property
    def needs_joints(self) -> bool:
        network = self.network
        return isinstance(network, JDD) and bool(network.joint_names) and "joints" not in network.heads

    def __call__(
        self, video: str | Path, joints: ArrayLike | None = None, fps: float | None = None
    ) -> dict[str, float]:
        """Each class's score, best first. JDD's scores rank the classes; they are not probabilities.

        Args:
            video: A file, or a folder of frames.
            joints: (frames, J, 2), ``x, y`` in the video's pixels, NaN if hidden. By default they are estimated.
            fps: The rate of a folder of frames.
        """
        footage, network = footage_at(Path(video).expanduser()), self.network
        if isinstance(network, TCNN):
            detector = Detector(network)
            return detector.label_whole(detector.playback(footage, fps).clips())
        if joints is None and self.needs_joints:
            raise UserError("This model cannot estimate joints. Pass joints=, or train with model.joints=estimated.")
        record = VideoRecord(footage.path.stem, *footage.measure()[:3], footage=footage)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            source = network.source(ArrayCache(Path(folder), SCRATCH_BYTES))
            if joints is None and network.joint_names:
                found = estimate_joints(network, source, record)
            else:
                given = joints if joints is not None and network.joint_names else np.zeros((record.frames, 0, 2))
                found = _checked(given, network, record)
            return fused_scores(Describer(network, source), replace(record, joints=found))


@torch.no_grad()
def fused_scores(describe: Describer, video: VideoRecord) -> dict[str, float]:
    """JDD's late fusion: the mean of each feature's scores, best first, for a video that has its joints."""
    network = describe.network
    device = network.encoder.device
    with torch.autocast(device.type, enabled=False):
        each = [scorer(describe(video, index).to(device)) for index, scorer in enumerate(network.classifiers)]
    fused = zip(network.classes, torch.stack(each).mean(dim=0).tolist(), strict=True)
    return dict(sorted(fused, key=lambda item: -item[1]))


def _checked(joints: ArrayLike, network: JDD, video: VideoRecord) -> Joints:
    points, names = np.asarray(joints, dtype=np.float32), network.joint_names
    if points.shape != (video.frames, len(names), 2):
        raise UserError(
            f"joints must have the shape {(video.frames, len(names), 2)}, not {points.shape}: x, y of "
            f"{', '.join(names)} in each frame."
        )
    visible = np.isfinite(points.sum(axis=2))
    return Joints(np.where(visible[..., None], points, 0), visible)
