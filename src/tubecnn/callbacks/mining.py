"""The paper's negative sample mining, for videos with unrelated actions."""

import logging
import math
from typing import Annotated, Any

import pytorch_lightning as pl
import torch
from pydantic import Field, NonNegativeInt, PositiveInt, validate_call
from tqdm import tqdm

from tubecnn.data.clip_samples import ClipSamples, HardClip, negative_starts
from tubecnn.ops.sampling import Quota
from tubecnn.ranks import gather, own_share
from tubecnn.structures import VideoRecord
from tubecnn.tasks.tpn import TpnModule

log = logging.getLogger(__name__)


class HardNegativeMining(pl.Callback):
    """The TPN starts on clips with an action. Before its update it scores the clips that have none, and its
    most confident false alarms become a pool that every step then samples from.

    Args:
        positives, random_negatives, hard_negatives: Anchors in each step of the update. By default the random ones
            fill up the TPN's usual ratio of negatives, which in the paper's set-up takes 16.
        pool: The share of the negative clips to keep.
        clips: How many of them join each batch.
    """

    @validate_call
    def __init__(
        self,
        positives: PositiveInt = 32,
        random_negatives: NonNegativeInt | None = None,
        hard_negatives: PositiveInt = 16,
        pool: Annotated[float, Field(gt=0, le=1)] = 0.25,
        clips: PositiveInt = 2,
    ) -> None:
        self.positives = positives
        self.random = random_negatives
        self.hard = hard_negatives
        self.share = pool
        self.clips = clips
        self.pool: list[HardClip] | None = None

    def on_fit_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not isinstance(pl_module, TpnModule):
            return
        data, stage = pl_module.data, pl_module.stage
        videos = data.annotations.split("train")
        if stage.name == "tpn_update":
            if self.pool is None:  # a resumed stage has restored it
                with trainer.precision_plugin.forward_context():
                    self.pool = self._mine(pl_module, videos)
            pl_module.network.notes["hard_negatives"] = self.state_dict()["pool"]
            # Far fewer than it started with would make it score misplaced boxes highly.
            usual = max(0, self.positives * pl_module.settings.negatives - self.hard)
            quota = Quota(self.positives, usual if self.random is None else self.random, self.hard)
            pl_module.quota = quota if self.pool else None
        samples = ClipSamples(videos, data.source, stage.optimisation.flip, True, self.pool or (), self.clips)
        data.train_on(samples, stage.optimisation, stage.seed)

    def state_dict(self) -> dict[str, Any]:
        return {"pool": None if self.pool is None else [clip._asdict() for clip in self.pool]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.pool = None if state_dict["pool"] is None else [HardClip(**clip) for clip in state_dict["pool"]]

    def _mine(self, module: TpnModule, videos: list[VideoRecord]) -> list[HardClip]:
        bar = tqdm(own_share(videos), "Mining hard negatives", unit="video", leave=False)
        clips = [clip for found in gather([self._score(module, video) for video in bar]) for clip in found]
        pool = sorted(clips, key=lambda clip: -clip.score)[: math.ceil(self.share * len(clips))]
        if pool:
            log.info(
                "Mined %d of %d negative clips, scored %.2f to %.2f",
                len(pool),
                len(clips),
                pool[-1].score,
                pool[0].score,
            )
        else:
            log.warning("Every training clip has an action, so there are no hard negatives to mine.")
        return pool

    @torch.no_grad()
    def _score(self, module: TpnModule, video: VideoRecord) -> list[HardClip]:
        """Each negative clip, with the anchors in it that score highest."""
        network, starts = module.network, negative_starts(video, module.data.source.clip.length)
        top = network.encoder.description.top
        found: list[HardClip] = []
        for batch in module.data.source.stream(video, starts) if starts else ():
            anchors, logits, _ = network.tpn.anchors(network.encoder.encode(batch.inputs, [top])[top])
            for scores, best in zip(*logits.sigmoid().topk(min(self.hard, len(anchors))), strict=True):
                found.append(HardClip(video.id, starts[len(found)], scores[0].item(), anchors[best].tolist()))
        return found
