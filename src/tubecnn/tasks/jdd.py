"""Fitting and testing JDD's classifiers."""

import logging
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from torch import nn

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.inference.classifier import Classifier
from tubecnn.inference.descriptors import Describer
from tubecnn.inference.joints import estimate_joints
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.hmm import fit_hmms
from tubecnn.models.jdd import JDD
from tubecnn.models.svm import fit_svm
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
        self._examples: list[tuple[VideoRecord, bool]] = []

    def configure_optimizers(self) -> None:
        warnings.filterwarnings("ignore", ".*no optimizer")

    def on_train_start(self) -> None:
        self.network.eval()
        self._describe = Describer(self.network, self.data.source)
        videos = self.data.annotations.split("train")
        self.data.check_budget(sum(map(self._describe.nbytes, videos)) * (1 + self.settings.flip), "The descriptors")

    def training_step(self, video: VideoRecord) -> None:
        video = self._with_joints(video)
        for flip in sorted({False, self.settings.flip}):
            self._examples.append((video, flip))
            for index in range(len(self.network.features)):
                self._describe(video, index, flip)

    def on_train_epoch_end(self) -> None:
        network = self.network
        labels = np.array([network.classes.index(str(video.label)) for video, _ in self._examples])
        groups = np.array([video.group or video.id for video, _ in self._examples])
        network.classifiers = nn.ModuleList()
        held_out = []
        for index, name in enumerate(network.settings.features):
            loaders = [partial(self._describe, video, index, flip) for video, flip in self._examples]
            if network.settings.classifier == "hmm":
                network.classifiers.append(fit_hmms(loaders, labels, len(network.classes), self.settings.hmm))
                continue
            svm, cost, scores = fit_svm(loaders, labels, groups, len(network.classes), self.settings.svm)
            network.classifiers.append(svm)
            if scores is not None:
                held_out.append(scores)
                accuracy = (scores.argmax(axis=1) == labels).mean()
                log.info(
                    "%s: %d values, C = %g, cross-validated accuracy %.3f", name, svm.weight.shape[1], cost, accuracy
                )
        if held_out:
            accuracy = float((np.mean(held_out, axis=0).argmax(axis=1) == labels).mean())
            log.info("val/cv_accuracy = %.3f", accuracy)
            self.log_row({"val/cv_accuracy": accuracy})

    def answer(self, video: VideoRecord) -> VideoRecord:
        video = self._with_joints(video)
        label = next(iter(Classifier(self.network).scores(self._describe, video)))
        return replace(video, label=label, tubes=(), joints=video.joints if self._estimates else None)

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
