"""Lightning's view of a dataset."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from random import SystemRandom
from typing import Any

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from tubecnn.data.sampler import draw_samples
from tubecnn.data.samples import Samples
from tubecnn.data.sources import ClipSource, FrameSource
from tubecnn.ranks import gather, own_share, world_size
from tubecnn.settings import DataSettings, Optimisation
from tubecnn.structures import Annotations, Split, VideoRecord

log = logging.getLogger(__name__)

REUSE = 8  # samples from each decoding of a video, when the cache cannot hold the dataset


@dataclass(frozen=True)
class Records:
    """A step's video, or none on a rank whose share has run out: all ranks must take as many steps."""

    videos: Sequence[VideoRecord]


class VideoDataModule(pl.LightningDataModule):
    """Training batches of clips or tubes; validation and testing take whole videos, one at a time."""

    def __init__(self, annotations: Annotations, source: ClipSource, settings: DataSettings) -> None:
        super().__init__()
        self.annotations = annotations
        self.source = source
        self.settings = settings
        self.cached = True

    def fill_cache(self, flip: bool) -> None:
        """Decode or encode every video now, which also finds broken ones before training starts."""
        videos = [
            self.source.recipes(video, flip and video.split == "train")
            for video in tqdm(self.annotations.videos, "Hashing videos", unit="video", leave=False, delay=1)
        ]
        self.cached = self.check_budget(sum(recipe.nbytes for recipes in videos for recipe in recipes), "The videos")
        if not self.cached:
            return
        action = "Decoding" if isinstance(self.source, FrameSource) else "Encoding"
        own = own_share(videos)
        # In one order, a sweep's jobs would queue for the same video instead of sharing the work.
        for recipes in tqdm(SystemRandom().sample(own, len(own)), f"{action} videos", unit="video", leave=False):
            for recipe in recipes:
                self.source.cache.open(recipe)
        gather([])  # wait for the other ranks' shares

    def check_budget(self, needed: int, what: str) -> bool:
        """Whether ``needed`` bytes fit in the cache; it warns if not."""
        if needed > self.source.cache.budget:
            message = "%s need %.1f GB of cache. With data.cache_gb=%g, training will be slowed by repeated work."
            log.warning(message, what, needed / 1e9, self.settings.cache_gb)
        return needed <= self.source.cache.budget

    def train_on(self, samples: Samples, plan: Optimisation, seed: int) -> None:
        """Choose what the next stage trains on."""
        self._training = samples, plan, seed

    def train_dataloader(self) -> DataLoader[Any]:
        """One epoch: the steps up to the next validation. The Trainer must reload it every epoch."""
        samples, plan, seed = self._training
        assert self.trainer is not None
        # Lightning validates only after a whole epoch, so the last one has just the steps that are left.
        steps = max(1, min(math.ceil(plan.steps / plan.validations), plan.steps - self.trainer.global_step))
        seeds = [seed, self.trainer.global_step]
        draws = draw_samples(samples.weights, plan.batch * steps * world_size(), seeds, 1 if self.cached else REUSE)
        return DataLoader(
            samples,
            batch_size=plan.batch,
            sampler=own_share(draws),
            collate_fn=samples.collate,
            num_workers=self._workers(),
            pin_memory=torch.cuda.is_available(),
        )

    def val_dataloader(self) -> DataLoader[Any]:
        return self.records("val")

    def test_dataloader(self) -> DataLoader[Any]:
        return self.records("test")

    def records(self, split: Split) -> DataLoader[Any]:
        """Records only: whoever takes one streams its clips from ``source``."""
        videos = self.annotations.split(split)
        own, steps = own_share(videos), math.ceil(len(videos) / world_size())
        return DataLoader([Records(own[step : step + 1]) for step in range(steps)], batch_size=None)  # type: ignore[arg-type]

    def _workers(self) -> int:
        if not isinstance(self.source, FrameSource):
            return 0  # a cache miss runs the encoder, which lives in this process
        if self.settings.workers != "auto":
            return self.settings.workers
        return min(8, (os.cpu_count() or 1) - 1) if torch.cuda.is_available() else 0
