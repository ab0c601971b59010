"""Checking that a dataset has what a model needs, and choosing the videos of a run."""

import logging
from dataclasses import replace
from pathlib import Path

from tubecnn.data.joint_files import with_joints_from
from tubecnn.data.splits import hold_out, thin
from tubecnn.errors import UserError
from tubecnn.settings import DataSettings, JddModel
from tubecnn.structures import Annotations

log = logging.getLogger(__name__)


def for_tcnn(annotations: Annotations, settings: DataSettings) -> Annotations:
    for video in annotations.videos:
        if strangers := {tube.label for tube in video.tubes} - set(annotations.classes):
            raise UserError(f"{video.id} has a tube of {min(strangers)!r}, which is not among the dataset's classes.")
    annotations = _split(annotations, settings)
    if not any(video.tubes for video in annotations.split("train")):
        raise UserError("T-CNN learns from boxes, and no training video has a tube. Add tubes, or use model=jdd.")
    return annotations


def for_jdd(annotations: Annotations, model: JddModel, settings: DataSettings) -> Annotations:
    labelled = tuple(video for video in annotations.videos if video.label is not None)
    if not labelled:
        raise UserError("JDD classifies whole videos, and none has a class. Give each video a label.")
    if len(labelled) < len(annotations.videos):
        log.warning(
            "JDD gives a video one class; %d videos have no single label and are left out.",
            len(annotations.videos) - len(labelled),
        )
    annotations = replace(annotations, videos=labelled)
    if model.joints not in ("annotated", "estimated"):
        annotations = with_joints_from(Path(model.joints).expanduser(), annotations)
    for video in annotations.videos:
        if video.joints is None:
            raise UserError(f"{video.id} has no joints. Add them, or pass model.joints=FILE with COCO keypoints.")
        if model.protocol == "subjects" and video.subject is None:
            raise UserError(f"{video.id} has no subject, which model.protocol=subjects needs of every video.")
    if model.protocol == "split":
        return _split(annotations, settings)
    annotations = thin(annotations, settings.max_videos)
    subjects = {video.subject for video in annotations.videos}
    if len(subjects) < 2:
        raise UserError(f"Leaving one subject out needs at least two, and the dataset has {len(subjects)}.")
    log.info("%d classes; %d videos of %d subjects", len(annotations.classes), len(annotations.videos), len(subjects))
    return annotations


def _split(annotations: Annotations, settings: DataSettings) -> Annotations:
    annotations = thin(hold_out(annotations, settings.validation), settings.max_videos)
    train, val, test = (len(annotations.split(name)) for name in ("train", "val", "test"))
    if not train or not test:
        raise UserError(f"The dataset has {train} training and {test} test videos, and needs some of each.")
    log.info("%d classes; %d training, %d validation and %d test videos", len(annotations.classes), train, val, test)
    return annotations
