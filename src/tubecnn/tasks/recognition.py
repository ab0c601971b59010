"""Training the recognition network."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.samples import TubeSample, TubeSamples
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.boxes import decode_boxes
from tubecnn.settings import RecognitionTraining
from tubecnn.structures import Tube, VideoRecord
from tubecnn.tasks.stage import Stage, StageModule


class RecognitionModule(StageModule):
    """Classifies true tubes and linked proposals into N + 1 classes.

    Args:
        proposals: The TPN's tubes for the training and validation videos, by id, made before this stage
            moves the encoder. With ``None`` the network learns, and is scored on, the true tubes alone.
    """

    def __init__(
        self,
        network: TCNN,
        data: VideoDataModule,
        stage: Stage,
        proposals: Mapping[str, Sequence[Tube]] | None,
    ) -> None:
        super().__init__(network, data, stage)
        self.proposals = proposals
        self.monitor = "val/accuracy" if proposals is None else "val/video_map_50"

    @property
    def settings(self) -> RecognitionTraining:
        assert isinstance(self.stage.optimisation, RecognitionTraining)
        return self.stage.optimisation

    def samples(self) -> TubeSamples:
        videos = self.data.annotations.split("train")
        return TubeSamples(videos, self.proposals or {}, self.network.classes, self.data.source, self.settings)

    def losses(self, batch: list[TubeSample]) -> dict[str, Tensor]:
        head, top = self.network.recognition, self.network.encoder.description.top
        pooled = []
        for video in batch:
            noise = self.settings.jitter * torch.randn_like(video.boxes[:, :1, :1])
            cubes = self.network.encoder.encode(video.inputs, [top])
            pooled.append(head.merge(*head.pool(cubes[top], decode_boxes(noise, video.boxes), video.present)))
        classes = torch.cat([video.classes for video in batch])
        return {"class": F.cross_entropy(head(torch.cat(pooled)).float(), classes)}

    def find_tubes(self, video: VideoRecord) -> list[Tube]:
        clips = self.data.source.stream(video)
        if self.proposals is None:
            return self.detector.classify(clips, video.size, video.tubes)
        if self.trainer.testing:
            return self.detector.detect(clips, video.size)
        return self.detector.classify(clips, video.size, self.proposals[video.id])

    def scoreboard(self) -> Scoreboard:
        return Scoreboard(self.network.classes, located=self.proposals is not None)
