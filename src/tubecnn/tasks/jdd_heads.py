"""The two optional stages of gradient descent before JDD's classifiers are fitted."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.data.joint_samples import NO_ACTION, JointSample, JointSamples
from tubecnn.inference.joints import estimate_joints
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.jdd import JDD
from tubecnn.ops.constants import constant
from tubecnn.structures import VideoRecord
from tubecnn.tasks.stage import StageModule, masked_mean


class _JddStage(StageModule):
    network: JDD

    def samples(self) -> JointSamples:
        return JointSamples(self.data.annotations, self.data.source, self.network.size, self.stage.optimisation.flip)


class FinetuneModule(_JddStage):
    """Fine-tunes the encoder to classify clips, for a fixed number of steps as in the paper."""

    monitor = ""

    def losses(self, batch: JointSample) -> dict[str, Tensor]:
        top = self.network.encoder.description.top
        logits = self.network.heads["clip"](self.network.encode(batch.inputs, [top])[top]).float()
        losses = F.cross_entropy(logits, batch.action, ignore_index=NO_ACTION, reduction="none")
        return {"clip": masked_mean(losses, batch.action != NO_ACTION)}

    def answer(self, video: VideoRecord) -> VideoRecord:
        return video

    def scoreboard(self) -> Scoreboard:
        return Scoreboard()


class JointsModule(_JddStage):
    """Trains the joint head. A joint outside the picture is sought at the nearest edge, where JDD pools it."""

    monitor = "val/joint_pck_20"

    def losses(self, batch: JointSample) -> dict[str, Tensor]:
        head = self.network.joint_head
        logits, votes, centres = head(self.network.encode(batch.inputs, head.layers))
        frames = head.slice_frames(logits.shape[1], logits.device).long()
        limit = constant(self.network.size[::-1], centres)
        points, known = batch.points[:, frames].clamp(min=0).minimum(limit)[..., None, :], batch.known[:, frames]
        stride = head.geometry.stride[2]
        target = (-2 * ((points - centres) / stride).square().sum(dim=4)).softmax(dim=3)  # a Gaussian of half a cell
        return {
            "joint_cell": masked_mean(-(target * logits.log_softmax(dim=3)).sum(dim=3), known),
            "joint_offset": masked_mean(
                torch.einsum("ntjc,ntjcx->ntj", target, (votes - points).abs() / stride), known
            ),
        }

    def answer(self, video: VideoRecord) -> VideoRecord:
        return replace(video, joints=estimate_joints(self.network, self.data.source, video))

    def scoreboard(self) -> Scoreboard:
        return Scoreboard.of_joints()
