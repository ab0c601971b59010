"""Training the recognition network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.frames import FRAMES
from tubecnn.data.tube_samples import TubeSample, TubeSamples
from tubecnn.inference.answers import tcnn_answer, with_tubes
from tubecnn.inference.detector import Detector
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.boxes import decode_boxes
from tubecnn.settings import RecognitionTraining
from tubecnn.structures import Tube, VideoRecord
from tubecnn.tasks.stage import Stage, StageModule

MARGIN = 10  # between the right class's logit and the others, under the squared loss


class RecognitionModule(StageModule):
    """Classifies true tubes and linked proposals into N + 1 classes.

    Args:
        proposals: The TPN's tubes for the training and validation videos, by id, made before this stage
            moves the encoder. With ``None`` it learns the true tubes, and each labelled video as a whole.
    """

    network: TCNN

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
        if self.proposals is None:
            videos = [replace(v, tubes=(*v.tubes, v.whole(v.label))) if v.label else v for v in videos]
        return TubeSamples(videos, self.proposals or {}, self.network.classes, self.data.source, self.settings)

    def losses(self, batch: list[TubeSample]) -> dict[str, Tensor]:
        head, top = self.network.recognition, self.network.encoder.description.top
        encode = self.network.encoder.encode
        cubes: Iterable[Tensor]
        if FRAMES in batch[0].inputs:  # one pass is much faster than one for each video
            frames = torch.cat([video.inputs[FRAMES] for video in batch])
            cubes = encode({FRAMES: frames}, [top])[top].split([video.boxes.shape[1] for video in batch])
        else:
            cubes = (encode(video.inputs, [top])[top] for video in batch)
        pooled = []
        for video, cube in zip(batch, cubes, strict=True):
            noise = self.settings.jitter * torch.randn_like(video.boxes[:, :1, :1])
            pooled.append(head.merge(*head.pool(cube, decode_boxes(noise, video.boxes), video.present)))
        classes = torch.cat([video.classes for video in batch])
        logits = head(torch.cat(pooled)).float()
        if self.settings.loss == "cross_entropy":
            return {"class": F.cross_entropy(logits, classes)}
        # Ridge regression, in effect. Cross-entropy stops learning once a small training set is separated.
        return {"class": F.mse_loss(logits / MARGIN, F.one_hot(classes, logits.shape[1]) - 1 / logits.shape[1])}

    def answer(self, video: VideoRecord) -> VideoRecord:
        if self.proposals is None or self.trainer.testing:
            return tcnn_answer(self.network, self.data.source, video)
        clips = self.data.source.stream(video)
        return with_tubes(video, Detector(self.network).classify(clips, video.size, self.proposals[video.id]))

    def scoreboard(self) -> Scoreboard:
        return (Scoreboard.of_labels if self.proposals is None else Scoreboard.of_tubes)(self.network.classes)
