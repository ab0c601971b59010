"""Checking that a dataset has what a model needs, and choosing the videos of a run."""

import logging
from pathlib import Path

from tubecnn.data.cache import shared_cache
from tubecnn.data.checks import check_dataset
from tubecnn.data.joint_files import with_joints_for, with_joints_from
from tubecnn.data.problems import require_sound
from tubecnn.data.splits import hold_out, thin
from tubecnn.errors import UserError
from tubecnn.settings import DataSettings, JddModel, StageName
from tubecnn.structures import SPLITS, Annotations, VideoRecord

log = logging.getLogger(__name__)


def for_tcnn(
    annotations: Annotations, stages: tuple[StageName, ...], settings: DataSettings
) -> tuple[Annotations, tuple[StageName, ...]]:
    """The videos, and the stages that they can train: with labels and no boxes, recognition alone."""
    training = annotations.split("train")
    if any(video.label for video in training) and not any(video.tubes or video.spans for video in training):
        if "recognition_init" not in stages:
            raise UserError("The TPN learns from boxes, and no training video has any. Use model=recognition.")
        if "tpn_init" in stages:
            log.warning("No training video has boxes, so the model will label whole videos and find no tubes.")
        stages = ("recognition_init",)
    elif training and not any(video.tubes for video in training):
        raise UserError("T-CNN learns from boxes, and no training video has a tube. Add tubes, or set train_dataset=.")
    if "tpn_init" in stages:
        unusable = [video for video in annotations.videos if video.split != "test" and not video.located]
        annotations = _without(annotations, unusable, "show an action but have no boxes")
    return _split(annotations, settings), stages


def for_jdd(annotations: Annotations, model: JddModel, settings: DataSettings) -> Annotations:
    unlabelled = [video for video in annotations.videos if video.label is None]
    if len(unlabelled) == len(annotations.videos):
        raise UserError("JDD classifies whole videos, and none has a class. Give each video a label.")
    annotations = _without(annotations, unlabelled, "have no single label, as JDD needs,")
    if model.protocol == "split":
        annotations = _split(annotations, settings)
    else:
        annotations = _checked(annotations, settings)
        if nameless := [video.id for video in annotations.videos if video.subject is None]:
            raise UserError(f"{nameless[0]} has no subject, which model.protocol=subjects needs of every video.")
        subjects = len({video.subject for video in annotations.videos})
        if subjects < 2:
            raise UserError(f"Leaving one subject out needs at least two, and the dataset has {subjects}.")
        log.info("%d classes; %d videos of %d subjects", len(annotations.classes), len(annotations.videos), subjects)
    if not model.reads_joints:
        return with_joints_for((), annotations, None)
    if model.joints not in ("annotated", "estimated"):
        annotations = with_joints_from(Path(model.joints).expanduser(), annotations)
    if jointless := [video.id for video in annotations.videos if video.joints is None]:
        raise UserError(f"{jointless[0]} has no joints. Add them, or pass model.joints=FILE with COCO keypoints.")
    return annotations


def _without(annotations: Annotations, videos: list[VideoRecord], reason: str) -> Annotations:
    if videos:
        log.warning("%d videos %s and are left out, such as %s.", len(videos), reason, videos[0].id)
    dropped = set(videos)
    return annotations.with_videos(video for video in annotations.videos if video not in dropped)


def _checked(annotations: Annotations, settings: DataSettings) -> Annotations:
    return require_sound(check_dataset(thin(annotations, settings.max_videos), shared_cache(settings.cache_gb)))


def _split(annotations: Annotations, settings: DataSettings) -> Annotations:
    trained = set().union(*(video.classes for video in annotations.split("train")))
    annotations = _checked(hold_out(annotations, settings.validation), settings)
    train, val, test = (len(annotations.split(name)) for name in SPLITS)
    if not train or not test:
        raise UserError(f"The dataset has {train} training and {test} test videos, and needs some of each.")
    log.info("%d classes; %d training, %d validation and %d test videos", len(annotations.classes), train, val, test)
    if untrained := [name for name in annotations.classes if name not in trained]:
        log.warning(
            "No training video shows %s. The model cannot learn that, and scores 0 on it.", ", ".join(untrained)
        )
    return annotations
