"""Where a dataset's clips come from: cached frames, or a frozen encoder's cached features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np
import PIL
import torch

from tubecnn.data.cache import ArrayCache, Recipe
from tubecnn.data.frames import (
    FRAMES,
    ClipBatch,
    Inputs,
    annotated_frames,
    batched,
    clips_per_batch,
    cut_clips,
    pad_clip,
    windows,
)
from tubecnn.settings import ClipSettings
from tubecnn.structures import Array, EncoderDescription, VideoRecord


class ClipSource(ABC):
    """Clips of dataset videos, at the model's size."""

    def __init__(self, cache: ArrayCache, clip: ClipSettings, encoder: EncoderDescription) -> None:
        self.cache = cache
        self.clip = clip
        self.encoder = encoder

    @abstractmethod
    def read(self, video: VideoRecord, starts: Sequence[int], flip: bool, layers: Sequence[str]) -> Inputs:
        """The clips that begin at ``starts`` (multiples of the encoder's frame step), mirrored if ``flip``."""

    def stream(
        self, video: VideoRecord, starts: Sequence[int] | None = None, flip: bool = False
    ) -> Iterator[ClipBatch]:
        """Clips at the rising ``starts``, in one pass; by default the whole video with no overlap."""
        starts = range(0, video.frames, self.clip.length) if starts is None else starts
        clips = zip(self._clips(video, starts, flip), starts, strict=True)
        for batch in batched(clips, clips_per_batch(self.clip)):
            lengths = [min(self.clip.length, video.frames - start) for _, start in batch]
            yield ClipBatch(self._inputs(np.stack([clip for clip, _ in batch])), lengths)

    @abstractmethod
    def _clips(self, video: VideoRecord, starts: Sequence[int], flip: bool) -> Iterator[Array]:
        """Each clip's rows, padded."""

    @abstractmethod
    def _inputs(self, clips: Array) -> Inputs:
        """Stacked ``_clips`` as an encoder takes them."""

    @abstractmethod
    def recipes(self, video: VideoRecord, flip: bool) -> list[Recipe]:
        """The cache entries that reading this video needs, with its mirror image if ``flip``."""

    def footage_key(self, video: VideoRecord) -> str:
        """Everything that shapes a video's resized frames."""
        assert video.footage is not None
        sizes = f"{video.frames} of {video.size} at {self.clip.size}"
        return f"frames/1 {video.footage.fingerprint()} {sizes} pillow {PIL.__version__}"


class FrameSource(ClipSource):
    """Decodes each video once."""

    def read(self, video: VideoRecord, starts: Sequence[int], flip: bool, layers: Sequence[str]) -> Inputs:
        indices = np.add.outer(starts, np.arange(self.clip.length))
        clips = self.cache.take(self._recipe(video), indices.clip(max=video.frames - 1))
        for clip, start in zip(clips, starts, strict=True):
            clip[:] = pad_clip(clip[: video.frames - start], self.clip.length, self.encoder)
        frames = torch.from_numpy(clips)
        return {FRAMES: frames.flip(3) if flip else frames}

    def _clips(self, video: VideoRecord, starts: Sequence[int], flip: bool) -> Iterator[Array]:
        for frames in windows(self.cache.iterate(self._recipe(video)), starts, self.clip.length):
            clip = pad_clip(np.stack(frames), self.clip.length, self.encoder)
            yield clip[:, :, ::-1] if flip else clip

    def _inputs(self, clips: Array) -> Inputs:
        return {FRAMES: torch.from_numpy(np.ascontiguousarray(clips))}

    def recipes(self, video: VideoRecord, flip: bool) -> list[Recipe]:
        return [self._recipe(video)]

    def _recipe(self, video: VideoRecord) -> Recipe:
        shape = (video.frames, *self.clip.size, 3)
        return Recipe(self.footage_key(video), shape, "uint8", lambda: annotated_frames(video, self.clip.size))


class FeatureSource(ClipSource):
    """Runs a frozen frame-wise encoder over each video once.

    An entry has one row for each encoded frame: its layers' maps (h, w, C), flattened end to end.

    Args:
        encode: Maps frames to the cubes of ``encoder.layers``.
        identity: Text that changes whenever ``encode`` would give other values.
    """

    def __init__(
        self,
        cache: ArrayCache,
        clip: ClipSettings,
        encoder: EncoderDescription,
        encode: Callable[[Inputs], Inputs],
        identity: str,
    ) -> None:
        super().__init__(cache, clip, encoder)
        self.encode = torch.no_grad()(encode)
        self.identity = identity
        self.slices = clip.length // encoder.frame_step
        probe = self.encode({FRAMES: torch.zeros(1, 1, *clip.size, 3, dtype=torch.uint8)})
        self.shapes = {name: tuple(probe[name][0, :, 0].permute(1, 2, 0).shape) for name in encoder.layers}
        self.columns: dict[str, slice] = {}
        self.width = 0
        for name, shape in self.shapes.items():
            self.columns[name] = slice(self.width, self.width + math.prod(shape))
            self.width += math.prod(shape)

    def read(self, video: VideoRecord, starts: Sequence[int], flip: bool, layers: Sequence[str]) -> Inputs:
        recipe = self._recipe(video, flip)
        indices = np.add.outer(np.array(starts) // self.encoder.frame_step, np.arange(self.slices))
        indices = indices.clip(max=recipe.shape[0] - 1)
        return {name: self._cube(self.cache.take(recipe, indices, self.columns[name]), name) for name in layers}

    def _clips(self, video: VideoRecord, starts: Sequence[int], flip: bool) -> Iterator[Array]:
        firsts = [start // self.encoder.frame_step for start in starts]
        for rows in windows(self.cache.iterate(self._recipe(video, flip)), firsts, self.slices):
            yield np.stack(rows + rows[-1:] * (self.slices - len(rows)))

    def _inputs(self, clips: Array) -> Inputs:
        return {name: self._cube(clips[..., columns], name) for name, columns in self.columns.items()}

    def recipes(self, video: VideoRecord, flip: bool) -> list[Recipe]:
        return [self._recipe(video, mirrored) for mirrored in sorted({False, flip})]

    def _cube(self, rows: Array, name: str) -> torch.Tensor:
        """(N, t, h * w * C) to (N, C, t, h, w)."""
        return torch.from_numpy(rows).unflatten(2, self.shapes[name]).permute(0, 4, 1, 2, 3)

    def _recipe(self, video: VideoRecord, flip: bool) -> Recipe:
        key = f"features/1 {self.footage_key(video)} {self.identity} {self.encoder} flip={flip}"
        shape = (math.ceil(video.frames / self.encoder.frame_step), self.width)
        return Recipe(key, shape, "float16", lambda: self._rows(video, flip))

    def _rows(self, video: VideoRecord, flip: bool) -> Generator[Array, None, None]:
        frames = annotated_frames(video, self.clip.size)
        for batch in cut_clips((f[:, ::-1] if flip else f for f in frames), self.clip, self.encoder):
            cubes = self.encode(batch.inputs)
            rows = torch.cat([cubes[name].permute(0, 2, 3, 4, 1).flatten(2) for name in self.columns], dim=2)
            real = math.ceil(sum(batch.lengths) / self.encoder.frame_step)
            yield from rows.flatten(0, 1)[:real].half().cpu().numpy()
