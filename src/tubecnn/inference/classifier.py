"""Classifying a whole video with JDD."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from tubecnn.data.cache import ArrayCache
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.joints import estimate_joints
from tubecnn.models.checkpoint import load_for_inference
from tubecnn.models.jdd import JDD
from tubecnn.structures import Joints, VideoRecord

SCRATCH_BYTES = 2 * 10**9  # spares a second encoder pass after the joints are estimated


class Classifier:
    """Gives a video of one actor a score for each class."""

    def __init__(self, network: JDD) -> None:
        self.network = network

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device | None = None) -> "Classifier":
        """Open the ``model.ckpt`` of a JDD run, by default on the GPU if there is one."""
        network = load_for_inference(path, device)
        if not isinstance(network, JDD):
            raise UserError(f"{path} is a T-CNN checkpoint. Open it with tubecnn.Detector.")
        return cls(network)

    def __call__(self, video: str | Path, joints: ArrayLike | None = None) -> dict[str, float]:
        """Each class's score, best first. Scores rank the classes; they are not probabilities.

        Args:
            joints: (frames, J, 2), ``x, y`` in the video's pixels, NaN if hidden. By default they are estimated.
        """
        if joints is None and "joints" not in self.network.heads:
            raise UserError("This model cannot estimate joints. Pass joints=, or train with model.joints=estimated.")
        footage = VideoFile(Path(video))
        frames = footage.frames()
        height, width = next(frames).shape[:2]
        record = VideoRecord(footage.path.stem, width, height, 1 + sum(1 for _ in frames), footage=footage)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            source = self.network.source(ArrayCache(Path(folder), SCRATCH_BYTES))
            found = estimate_joints(self.network, source, record) if joints is None else self._checked(joints, record)
            return self.scores(Describer(self.network, source), replace(record, joints=found))

    @torch.no_grad()
    def scores(self, describe: Describer, video: VideoRecord) -> dict[str, float]:
        """Late fusion: the mean of each feature's scores, for a video that has its joints."""
        device = self.network.encoder.device
        with torch.autocast(device.type, enabled=False):
            each = [scorer(describe(video, index).to(device)) for index, scorer in enumerate(self.network.classifiers)]
        fused = zip(self.network.classes, torch.stack(each).mean(dim=0).tolist(), strict=True)
        return dict(sorted(fused, key=lambda item: -item[1]))

    def _checked(self, joints: ArrayLike, video: VideoRecord) -> Joints:
        points, names = np.asarray(joints, dtype=np.float32), self.network.joint_names
        if points.shape != (video.frames, len(names), 2):
            raise UserError(
                f"joints must have the shape {(video.frames, len(names), 2)}, not {points.shape}: x, y of "
                f"{', '.join(names)} in each frame."
            )
        visible = np.isfinite(points.sum(axis=2))
        return Joints(np.where(visible[..., None], points, 0), visible)
