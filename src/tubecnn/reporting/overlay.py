"""A copy of a video with its tubes painted on, which browsers and QuickTime play."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from tubecnn.data.video import timed_frames
from tubecnn.files import scratch_for
from tubecnn.reporting.painting import MAX_CAPTION, Mark, class_colour, mark_of, paint
from tubecnn.structures import Tube, VideoRecord

TICK = Fraction(1, 90_000)
MAX_SIDE = 3840  # hardware players refuse H.264 that is much larger
MAX_HOLD = 6 * 3600  # seconds; MP4 cannot show one frame for much longer
BT709, LIMITED_RANGE = 1, 1  # FFmpeg's codes


def write_overlay(video: VideoRecord, classes: Sequence[str], path: Path) -> None:
    """Silent H.264 with square pixels, in which every frame keeps its time. It streams."""
    assert video.footage is not None
    frames = timed_frames(video.footage, video.fps)
    first = next(frames)
    shown = np.array([first.size[1] * first.pixel_aspect, first.size[0]])
    width, height = (np.ceil(shown * min(1, MAX_SIDE / shown.max()) / 2).astype(int) * 2).tolist()  # 4:2:0 is in pairs
    scale = np.tile([width / first.size[1], height / first.size[0]], 2)
    colours = {name: class_colour(index) for index, name in enumerate(classes)}
    whole = [Mark(None, video.label[:MAX_CAPTION], colours[video.label])] if video.label else []
    converter, tick, skipped = VideoReformatter(), -1, 0.0
    durations: dict[int | None, int] = {}
    options = {"movflags": "+faststart", "video_track_timescale": str(TICK.denominator)}
    with scratch_for(path) as scratch, av.open(str(scratch.absolute()), "w", "mp4", options) as container:
        # Without B-frames, stored order is shown order, which keeps uneven timing exact in every player.
        tuning = {"preset": "superfast", "crf": "23", "bf": "0"}
        stream = container.add_stream("libx264", Fraction(video.fps or 25).limit_denominator(1001), tuning)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        codec = stream.codec_context
        codec.time_base, codec.thread_type, codec.color_range = TICK, "AUTO", LIMITED_RANGE
        codec.colorspace = codec.color_primaries = codec.color_trc = BT709

        def write(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations.pop(packet.pts)
                container.mux(packet)

        for index, (frame, tubes) in enumerate(zip(chain([first], frames), _active(video.tubes), strict=False)):
            marks = [mark_of(tube, index, colours[tube.label], scale) for tube in tubes] if video.tubes else whole
            pixels = frame.picture((height, width))
            if marks:
                picture = Image.fromarray(pixels)
                paint(picture, marks)
                pixels = np.asarray(picture)
            rgb = av.VideoFrame.from_numpy_buffer(pixels, "rgb24")
            encoded = converter.reformat(rgb, format="yuv420p", dst_colorspace=BT709, dst_color_range=LIMITED_RANGE)
            encoded.pts = tick = max(tick + 1, round((frame.time - skipped) / TICK))
            encoded.time_base, durations[tick] = TICK, max(1, round(min(frame.duration, MAX_HOLD) / TICK))
            skipped += max(0, frame.duration - MAX_HOLD)
            write(encoded)
        write(None)


def _active(tubes: Sequence[Tube]) -> Iterator[list[Tube]]:
    """Each frame's tubes, best first, without end."""
    waiting, frame = sorted(tubes, key=lambda tube: -tube.start), 0
    active: list[Tube] = []
    while True:
        while waiting and waiting[-1].start <= frame:
            active.append(waiting.pop())
        active = sorted((tube for tube in active if tube.stop > frame), key=lambda tube: -(tube.score or 0))
        yield list(active)
        frame += 1
