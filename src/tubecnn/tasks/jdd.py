"""Fitting and testing JDD's classifiers."""

import logging
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from tubecnn.data.datamodule import Records, VideoDataModule
from tubecnn.inference.answers import jdd_answer
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.joints import estimate_joints
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.hmm import fit_hmms
from tubecnn.models.jdd import JDD
from tubecnn.models.svm import fit_svm
from tubecnn.ranks import from_first, gather
from tubecnn.settings import JddModel
from tubecnn.structures import VideoRecord
from tubecnn.tasks.task import TaskModule

log = logging.getLogger(__name__)


class JddModule(TaskModule):
    """Its one epoch pools the training videos' descriptors, and ends by fitting a classifier to each feature.

    Args:
        first_step: The steps that earlier stages took.
    """

    title = "Pooling descriptors"
    monitor = "val/accuracy"

    def __init__(self, network: JDD, data: VideoDataModule, settings: JddModel, first_step: int) -> None:
        super().__init__(data)
        self.network = network
        self.settings = settings
        self.first_step = first_step
        self.automatic_optimization = False
        self.cross_validation: dict[str, float] = {}
        self._videos: list[VideoRecord] = []
        self._flips = sorted({False, settings.flip})

    def configure_optimizers(self) -> None:
        warnings.filterwarnings("ignore", ".*no optimizer")

    def on_train_start(self) -> None:
        self.network.eval()
        self._describe = Describer(self.network, self.data.source)
        videos = self.data.annotations.split("train")
        self.data.check_budget(sum(map(self._describe.nbytes, videos)) * (1 + self.settings.flip), "The descriptors")

    def training_step(self, batch: Records) -> None:
        for video in map(self._with_joints, batch.videos):
            self._videos.append(video)
            for flip in self._flips:
                for index in range(len(self.network.features)):
                    self._describe(video, index, flip)

    def on_train_epoch_end(self) -> None:
        examples = [(video, flip) for video in gather(self._videos) for flip in self._flips]
        self.network.classifiers = from_first(partial(self._fit, examples)).to(self.device)

    def _fit(self, examples: list[tuple[VideoRecord, bool]]) -> nn.ModuleList:
        network = self.network
        labels = np.array([network.classes.index(str(video.label)) for video, _ in examples])
        groups = np.array([video.group or video.id for video, _ in examples])
        classifiers = nn.ModuleList()
        held_out = []
        for index, name in enumerate(network.settings.features):
            loaders = [partial(self._describe, video, index, flip) for video, flip in examples]
            if network.settings.classifier == "hmm":
                classifiers.append(fit_hmms(loaders, labels, len(network.classes), self.settings.hmm))
                continue
            svm, cost, scores = fit_svm(loaders, labels, groups, len(network.classes), self.settings.svm)
            classifiers.append(svm)
            if scores is not None:
                held_out.append(scores)
                accuracy = (scores.argmax(axis=1) == labels).mean()
                log.info(
                    "%s: %d values, C = %g, cross-validated accuracy %.3f", name, svm.weight.shape[1], cost, accuracy
                )
        if held_out:
            accuracy = float((np.mean(held_out, axis=0).argmax(axis=1) == labels).mean())
            log.info("val/cv_accuracy = %.3f", accuracy)
            self.cross_validation = {"val/cv_accuracy": accuracy}
        return classifiers

    def answer(self, video: VideoRecord) -> VideoRecord:
        return jdd_answer(self._describe, video)

    def scoreboard(self) -> Scoreboard:
        return Scoreboard.of_labels(self.network.classes, joints=self._estimates)

    def run_step(self) -> int:
        return self.first_step

    @property
    def _estimates(self) -> bool:
        return "joints" in self.network.heads

    def _with_joints(self, video: VideoRecord) -> VideoRecord:
        if not self._estimates:
            return video
        return replace(video, joints=estimate_joints(self.network, self.data.source, video))
