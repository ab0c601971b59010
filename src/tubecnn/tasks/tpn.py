"""Training the Tube Proposal Network."""

import torch
from torch import Tensor
from torch.nn import functional as F

from tubecnn.data.clip_samples import ClipSample, ClipSamples
from tubecnn.inference.answers import with_tubes
from tubecnn.inference.detector import Detector
from tubecnn.metrics.scoreboard import Scoreboard
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.boxes import clip_boxes, decode_boxes, encode_boxes, mean_boxes
from tubecnn.ops.sampling import Quota, match_anchors, sample_indices, sample_mask, sample_with_quota
from tubecnn.settings import TpnTraining
from tubecnn.structures import VideoRecord
from tubecnn.tasks.stage import StageModule, masked_mean

SMOOTH_BELOW = 1 / 9  # Faster R-CNN's smooth L1


class TpnModule(StageModule):
    """Actionness and box regression on anchors, then boxes and presence for each frame.

    Attributes:
        quota: Set by mining; otherwise all positive anchors are taken, and negatives in proportion.
    """

    network: TCNN
    quota: Quota | None = None
    monitor = "val/proposal_video_ap_50_95"

    @property
    def settings(self) -> TpnTraining:
        assert isinstance(self.stage.optimisation, TpnTraining)
        return self.stage.optimisation

    def samples(self) -> ClipSamples:
        return ClipSamples(self.data.annotations.split("train"), self.data.source, self.settings.flip)

    def losses(self, batch: ClipSample) -> dict[str, Tensor]:
        tpn, settings = self.network.tpn, self.settings
        cubes = self.network.encoder.encode(batch.inputs)
        anchors, logits, deltas = tpn.anchors(cubes[tpn.top])
        truth = mean_boxes(batch.boxes, batch.present)
        matched, positive, negative = match_anchors(anchors, truth, settings.positive_iou, settings.negative_iou)

        # An action that barely enters the clip may be found or missed.
        fills_clip = 2 * batch.present.sum(dim=2) >= batch.real.sum(dim=1, keepdim=True)
        certain = positive & fills_clip.gather(1, matched)
        if self.quota is None:
            positives = certain.sum().clamp(min=len(logits))
            sampled = certain | sample_mask(negative, positives * settings.negatives)
        else:
            sampled = sample_with_quota(certain, negative, anchors, batch.hard, self.quota)
            positives = (sampled & certain).sum().clamp(min=len(logits))
        actionness = F.binary_cross_entropy_with_logits(logits, certain.float(), sampled.float(), reduction="sum")
        anchor_targets = encode_boxes(truth.take_along_dim(matched[..., None], 1), anchors)

        chosen, valid = sample_indices(positive, settings.refined)
        shifts = deltas.detach().take_along_dim(chosen[..., None], 1)
        # Unseen videos get looser boxes than the training videos do.
        shifts = shifts + settings.jitter * torch.randn_like(shifts)
        boxes = clip_boxes(decode_boxes(shifts, anchors[chosen]), tpn.size)
        frame_deltas, presence = tpn.refine(cubes, boxes)
        tube = matched.gather(1, chosen)[..., None]
        present = batch.present.take_along_dim(tube, 1)
        frame_targets = encode_boxes(batch.boxes.take_along_dim(tube[..., None], 1), boxes[:, :, None])
        judged = valid[..., None] & batch.real[:, None]
        presence = F.binary_cross_entropy_with_logits(presence, present.float(), reduction="none")
        return {
            "actionness": actionness / (2 * positives),
            "anchor_box": _box_loss(deltas, anchor_targets, positive),
            "frame_box": _box_loss(frame_deltas, frame_targets, judged & present),
            "presence": masked_mean(presence, judged),
        }

    def answer(self, video: VideoRecord) -> VideoRecord:
        return with_tubes(video, Detector(self.network).in_dataset(video, self.data.source, classify=False))

    def scoreboard(self) -> Scoreboard:
        return Scoreboard.of_tubes()


def _box_loss(deltas: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    return masked_mean(F.smooth_l1_loss(deltas, targets, beta=SMOOTH_BELOW, reduction="none").sum(-1), mask)
