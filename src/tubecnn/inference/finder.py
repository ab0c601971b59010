"""Running any checkpoint on a video that has no annotations."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from tubecnn.data.joint_files import with_joints_for
from tubecnn.data.video import footage_at
from tubecnn.errors import UserError
from tubecnn.inference.answers import as_predictions, with_label, with_tubes
from tubecnn.inference.classifier import Classifier
from tubecnn.inference.detector import Detector
from tubecnn.models.checkpoint import load_for_inference
from tubecnn.models.tcnn import TCNN
from tubecnn.settings import Prediction
from tubecnn.structures import Annotations, Array, Joints, VideoRecord


class Finding(NamedTuple):
    """A video with its tubes or its label, and its frames' ``times`` (frames + 1,)."""

    video: VideoRecord
    times: Array | None = None


class Finder:
    """Tubes from a detector, and a label from any other model.

    Args:
        paths: All the videos that it will be asked about, by id.
    """

    def __init__(self, settings: Prediction, paths: dict[str, Path]) -> None:
        self.settings = settings
        self.paths = paths
        self.network = load_for_inference(settings.checkpoint, settings.device)
        self.classes = as_predictions(self.network, []).classes
        self.finds_tubes = "tpn" in self.network.heads
        self._joints: dict[str, Joints | None] = {}
        if isinstance(self.network, TCNN) or not Classifier(self.network).needs_joints:
            if settings.joints is not None:
                raise UserError("This model takes no joints. Leave out joints=.")
        elif settings.joints is None:
            raise UserError(
                "This JDD cannot estimate joints. Pass joints=FILE with COCO keypoints, or train with "
                "model.joints=estimated."
            )
        else:
            videos = []
            for name, path in paths.items():
                with suppress(UserError, OSError):  # it is reported when its turn comes
                    videos.append(VideoRecord(name, *footage_at(path).measure()[:3]))
            given = with_joints_for(self.network.joint_names, Annotations((), tuple(videos)), settings.joints)
            self._joints = {video.id: video.joints for video in given.videos}

    def __call__(self, name: str) -> Finding:
        footage, network = footage_at(self.paths[name]), self.network
        video = VideoRecord(name, split=None, footage=footage, fps=self.settings.fps)
        if isinstance(network, TCNN) and self.finds_tubes:
            detector = Detector(network)
            playback = detector.playback(footage, self.settings.fps)
            with tqdm(desc="Watching", unit="frame", leave=False, delay=1) as bar:
                playback.on_frame = bar.update
                tubes = detector.watch(playback, self.settings.min_score)
            (height, width), times = playback.size, playback.times
            fps = None if times is None else playback.frames / times[-1]
            return Finding(
                with_tubes(replace(video, width=width, height=height, frames=playback.frames, fps=fps), tubes), times
            )
        width, height, frames, rate = footage.measure()
        video, joints = (
            replace(video, width=width, height=height, frames=frames, fps=rate or video.fps),
            self._joints.get(name),
        )
        points = None if joints is None else np.where(joints.visible[..., None], joints.points, np.nan)
        return Finding(with_label(video, Classifier(network)(footage.path, points, self.settings.fps)))
