"""Decoding video files.

Both decoders return wrong frames after a seek and headers misreport the length, so a video is only
ever read in order, from its start.
"""

import hashlib
from collections.abc import Generator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from tubecnn.errors import UserError
from tubecnn.structures import Array

Decoder = Literal["av", "decord"]


def read_video(path: str | Path) -> Generator[Array, None, None]:
    """Yield a video's frames in order, as upright RGB uint8 arrays (H, W, 3)."""
    return VideoFile(Path(path)).frames()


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
        if not self.path.is_file():
            raise UserError(f"There is no video file at {self.path}.")
        empty = True
        for frame in (_decode_with_av if self.decoder == "av" else _decode_with_decord)(self.path):
            empty = False
            yield frame
        if empty:
            raise _unreadable(self.path, "it has no frames")

    def fingerprint(self) -> str:
        return f"{_content_hash(self.path)} {self.decoder} {_version(self.decoder)}"


@dataclass(frozen=True)
class FrameFolder:
    """Footage as numbered pictures: ``pictures``, in order, in the folder ``path``."""

    path: Path
    pictures: tuple[str, ...]

    def frames(self) -> Generator[Array, None, None]:
        """Yield RGB uint8 frames (H, W, 3) in order."""
        for name in self.pictures:
            try:
                with Image.open(self.path / name) as picture:
                    frame = np.asarray(picture.convert("RGB"))
            except OSError as error:
                raise _unreadable(self.path, f"{name}: {error}") from error
            yield frame

    def fingerprint(self) -> str:
        hashes = " ".join(_content_hash(self.path / name) for name in self.pictures)
        return hashlib.sha256(hashes.encode()).hexdigest()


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


def _decode_with_av(path: Path) -> Generator[Array, None, None]:
    import av

    try:
        # An absolute path cannot be mistaken for one of FFmpeg's protocols.
        with av.open(str(path.absolute()), metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise _unreadable(path, "it has no video stream")
            for frame in container.decode(stream):
                # PyAV reports the rotation flag but does not apply it.
                turns = round(frame.rotation / 90)
                yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), turns))
    except av.FFmpegError as error:
        raise _unreadable(path, str(error.strerror)) from error


def _decode_with_decord(path: Path) -> Generator[Array, None, None]:
    import torch  # noqa: F401  (decord loaded before torch can crash CUDA's start-up)

    # isort: split
    import decord

    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
        for _ in range(len(reader)):
            yield reader.next().asnumpy()
    except (decord.DECORDError, RuntimeError) as error:
        raise _unreadable(path, "decord cannot decode it") from error


def _unreadable(path: Path, cause: str) -> UserError:
    return UserError(f"Cannot read the video {path}: {cause}. Replace it with an intact copy.")
