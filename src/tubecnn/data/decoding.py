"""Decoding a video file with PyAV: every frame once, in order, upright, with its time."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tubecnn.data.limits import MAX_SIDE, refuse_over
from tubecnn.errors import UserError
from tubecnn.structures import Array, Size

if TYPE_CHECKING:
    import av
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

DEFAULT_FPS = 25
REORDER = 16  # H.264 shows a frame at most this far from where it is stored
SLACK_SECONDS = 0.25  # by which an intact file's packets may end before its stated duration


@dataclass(frozen=True)
class _View:
    """How a stream's stored pictures become upright ones. The first frame decides it for the whole video."""

    stored: Size
    transposed: bool
    steps: tuple[int, int]  # down the rows and along the columns, after transposing
    pixel_aspect: float
    converter: "VideoReformatter"


@dataclass(frozen=True)
class Frame:
    """A decoded frame, shown from ``time`` for ``duration`` seconds. Its pixels are converted on request."""

    time: float
    duration: float
    _raw: "av.VideoFrame"
    _view: _View

    @property
    def size(self) -> Size:
        return self._view.stored[::-1] if self._view.transposed else self._view.stored

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height, on screen."""
        return self._view.pixel_aspect

    def picture(self, size: Size | None = None) -> Array:
        """Upright RGB uint8 (H, W, 3), stretched to ``size`` if that is given."""
        view = self._view
        height, width = view.stored if size is None else size[::-1] if view.transposed else size
        rgb = view.converter.reformat(self._raw, width, height, "rgb24").to_ndarray()
        return np.ascontiguousarray(
            (rgb.swapaxes(0, 1) if view.transposed else rgb)[:: view.steps[0], :: view.steps[1]]
        )


def unreadable(path: Path, cause: str) -> UserError:
    return UserError(f"Cannot read the video {path}: {cause}. Replace it with an intact copy.")


def decode(path: Path, strict: bool = False) -> Generator[Frame, None, None]:
    """Times count from the first frame, and always rise.

    Args:
        strict: Whether damage that FFmpeg conceals is an error. The public datasets have some.
    """
    with _opened(path) as (container, stream):
        view = None
        for raw, time, duration in _timed(_raw_frames(container, stream, path, strict), _stated_duration(stream)):
            view = view or _view(raw, stream, path)
            yield Frame(time, duration, raw, view)
        if view is None:
            raise unreadable(path, "it has no frames")


def usual_rate(path: Path) -> float:
    """From the median time between frames, without decoding. Headers get it wrong, and pauses skew the mean."""
    with _opened(path) as (container, stream):
        stamps = (packet.dts if packet.pts is None else packet.pts for packet in container.demux(stream))
        gaps = np.diff(np.unique(np.fromiter((stamp for stamp in stamps if stamp is not None), np.int64)))
        return 1 / (
            float(np.median(gaps.astype(float))) * float(stream.time_base or 1)
            if len(gaps)
            else _stated_duration(stream)
        )


def _stated_duration(stream: "av.VideoStream") -> float:
    return 1 / float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)


@contextmanager
def _opened(path: Path) -> Iterator[tuple["InputContainer", "av.VideoStream"]]:
    import av

    if not path.is_file():
        raise UserError(f"There is no video file at {path}.")
    try:
        # An absolute path cannot be mistaken for a protocol, and a playlist may not reach past the disk.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), metadata_errors="replace", container_options=options) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
                raise unreadable(path, "it has no video stream")
            if stream.codec_context is None:
                raise unreadable(path, "its codec is unknown")
            refuse_over(MAX_SIDE, max(stream.width, stream.height), "pixels on a side", path)
            yield container, stream
    except av.FFmpegError as error:
        raise unreadable(path, f"it is damaged, cut short or not a video ({error.strerror})") from error


def _raw_frames(
    container: "InputContainer", stream: "av.VideoStream", path: Path, strict: bool
) -> Iterator["av.VideoFrame"]:
    """FFmpeg ends a truncated file without an error, so the packets are held against the stated duration."""
    import av

    end = hold = previous = 0.0
    broken = False
    for packet in container.demux():  # of every stream, since sound may outlast the pictures
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            time = float(stamp * packet.time_base)
            if packet.stream is stream:
                hold, previous = max(hold, time - previous) if end else 0.0, time
            end = max(end, time + float((packet.duration or 0) * packet.time_base))
        if packet.size:
            broken = packet.is_corrupt
        if packet.stream is stream:
            frames = stream.decode(packet)
            if strict and (packet.is_corrupt or any(frame.is_corrupt for frame in frames)):
                raise unreadable(path, f"it is damaged or cut short near {end:.1f} s")
            yield from frames
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        stated = float(stream.frames * stream.time_base)  # FFmpeg scales the duration to what is left of the file
    if broken or (end and end + hold + SLACK_SECONDS < stated):
        raise unreadable(path, f"it is cut short after {end:.1f} s")


def _timed(frames: Iterator["av.VideoFrame"], usual: float) -> Iterator[tuple["av.VideoFrame", float, float]]:
    """Each frame with its time and duration.

    AVI gives frames their timestamps in stored order, so neighbours' are sorted. Where a timestamp is missing
    or the clock starts again, as in joined recordings, a frame lasts as long as is ``usual``.
    """

    def in_order() -> Iterator[tuple["av.VideoFrame", float]]:
        held: deque[av.VideoFrame] = deque()
        stamps: list[tuple[int, float]] = []
        clock, latest = 0, 0.0
        for frame in frames:
            stamp = latest + usual if frame.pts is None else frame.time
            clock += stamp < latest - REORDER * usual
            latest = stamp
            held.append(frame)
            heapq.heappush(stamps, (clock, stamp))
            if len(held) > REORDER:
                yield held.popleft(), heapq.heappop(stamps)[1]
        yield from zip(held, (stamp for _, stamp in sorted(stamps)), strict=True)

    time, last = 0.0, None
    for frame, stamp in in_order():
        if last is not None:
            duration = stamp - last[1] if stamp > last[1] else usual
            yield last[0], time, duration
            time += duration
        last = frame, stamp
    if last is not None:
        yield last[0], time, float((last[0].duration or 0) * (last[0].time_base or 0)) or usual


def _view(frame: "av.VideoFrame", stream: "av.VideoStream", path: Path) -> _View:
    """PyAV reports the display matrix, with its turns and mirrorings, but does not apply it."""
    from av import FFmpegError
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    try:
        converter.reformat(frame, format="rgb24")
    except FFmpegError as error:  # YCgCo, ICtCp and other rare matrices
        raise UserError(f"FFmpeg cannot turn the colours of {path} into RGB. Export it as BT.709.") from error
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)
    down, along = (b, c) if transposed else (d, a)
    aspect = float(stream.sample_aspect_ratio or 1)
    steps = (-1 if down < 0 else 1, -1 if along < 0 else 1)
    return _View((frame.height, frame.width), transposed, steps, 1 / aspect if transposed else aspect, converter)
