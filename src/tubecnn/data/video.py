"""Footage on disk: a video file, or a folder of frames.

Both decoders return wrong frames after a seek and headers misreport the length, so a video is only
ever read in order, from its start.
"""

import hashlib
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from tubecnn.data.decoding import DEFAULT_FPS, Frame, decode, unreadable, usual_rate
from tubecnn.data.media import list_pictures
from tubecnn.errors import UserError
from tubecnn.structures import Array, Footage, Measures, Size

Decoder = Literal["av", "decord"]


def read_video(path: str | Path) -> Generator[Array, None, None]:
    """Yield the frames of a video file or a folder of pictures in order, as upright RGB uint8 arrays (H, W, 3)."""
    return footage_at(Path(path)).frames()


def footage_at(path: Path) -> "VideoFile | FrameFolder":
    return FrameFolder.at(path) if path.is_dir() else VideoFile(path)


@dataclass(frozen=True)
class Still:
    """A picture that stands in for a decoded ``Frame``."""

    time: float
    duration: float
    pixels: Array
    pixel_aspect: float = 1.0

    @property
    def size(self) -> Size:
        return self.pixels.shape[0], self.pixels.shape[1]

    def picture(self, size: Size | None = None) -> Array:
        return self.pixels if size in (None, self.size) else np.array(Image.fromarray(self.pixels).resize(size[::-1]))


def timed_frames(footage: Footage, fps: float | None = None) -> Iterator[Frame | Still]:
    """A file's frames at their own times, or other footage's at the rate ``fps``."""
    if isinstance(footage, VideoFile):
        return decode(footage.path, strict=True)
    duration = 1 / (fps or DEFAULT_FPS)
    return (Still(index * duration, duration, picture) for index, picture in enumerate(footage.frames()))


def aspect_and_rate(footage: Footage | None, size: Size, fps: float | None) -> tuple[float, float | None]:
    """Its width over its height on screen, and its usual rate. Only a file knows more than ``size`` and ``fps``."""
    if not isinstance(footage, VideoFile):
        return size[1] / size[0], fps
    return next(decode(footage.path)).pixel_aspect * size[1] / size[0], usual_rate(footage.path)


def benchmark_decoder() -> Decoder:
    """The decoder for the public datasets: decord, except on platforms that have no build of it."""
    return "decord" if find_spec("decord") else "av"


@dataclass(frozen=True)
class VideoFile:
    """Footage in a file. decord misreads some encodings without an error, so only a reader that knows
    its dataset's encoding may ask for it."""

    path: Path
    decoder: Decoder = "av"

    def frames(self) -> Generator[Array, None, None]:
        """Yield upright RGB uint8 frames (H, W, 3) in order."""
        if self.decoder == "decord":
            yield from _decode_with_decord(self.path)
        else:
            yield from (frame.picture() for frame in decode(self.path))

    def fingerprint(self) -> str:
        return f"{_content_hash(self.path)} {self.decoder} {_version(self.decoder)}"

    def measure(self) -> Measures:
        ((count, last),) = deque(enumerate(decode(self.path), start=1), maxlen=1)
        return Measures(last.size[1], last.size[0], count, count / (last.time + last.duration))


@dataclass(frozen=True)
class FrameFolder:
    """Footage as numbered pictures: ``pictures``, in order, in the folder ``path``."""

    path: Path
    pictures: tuple[str, ...]

    @classmethod
    def at(cls, path: Path) -> "FrameFolder":
        return cls(path, list_pictures(path))

    def frames(self) -> Generator[Array, None, None]:
        """Yield upright RGB uint8 frames (H, W, 3) in order."""
        if not self.pictures:
            raise unreadable(self.path, "it has no pictures")
        shape = None
        for name in self.pictures:
            try:
                with Image.open(self.path / name) as picture:
                    ImageOps.exif_transpose(picture, in_place=True)
                    deep = picture.mode.startswith("I;16")  # Pillow would clip these, not scale them
                    plain = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)) if deep else picture
                    frame = np.asarray(plain.convert("RGB"))
            except (OSError, Image.DecompressionBombError) as error:
                raise unreadable(self.path, f"{name}: {error}") from error
            shape = shape or frame.shape
            if frame.shape != shape:
                raise unreadable(self.path, f"{name} has another size than {self.pictures[0]}")
            yield frame

    def fingerprint(self) -> str:
        hashes = " ".join(_content_hash(self.path / name) for name in self.pictures)
        return hashlib.sha256(hashes.encode()).hexdigest()

    def measure(self) -> Measures:
        ((height, width, _),) = {frame.shape for frame in self.frames()}
        return Measures(width, height, len(self.pictures), 0)


_version = cache(version)


def _content_hash(path: Path) -> str:
    status = path.stat()
    return _hash_once(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _hash_once(path: Path, stamp: tuple[int, ...]) -> str:
    """Hash the content; ``stamp`` only makes a file that changes during the run be hashed again."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _decode_with_decord(path: Path) -> Generator[Array, None, None]:
    import torch  # noqa: F401  (decord loaded before torch can crash CUDA's start-up)

    # isort: split
    import decord

    if not path.is_file():
        raise UserError(f"There is no video file at {path}.")
    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
        for _ in range(len(reader)):
            yield reader.next().asnumpy()
    except (decord.DECORDError, RuntimeError) as error:
        raise unreadable(path, "decord cannot decode it") from error
