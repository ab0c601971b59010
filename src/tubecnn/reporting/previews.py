"""A dataset's annotations on sample frames."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tubecnn.data.checks import NO_FOOTAGE
from tubecnn.files import write_atomically
from tubecnn.reporting.painting import Mark, class_colour, mark_of, paint, stills
from tubecnn.structures import Annotations, VideoRecord

FRAMES, WIDTH = 4, 400


def write_previews(annotations: Annotations, count: int, folder: Path) -> int:
    """Picture up to ``count`` videos: some with errors, then the classes in turn. Returns how many."""
    unseen = {problem.video for problem in annotations.problems if problem.kind in NO_FOOTAGE}
    flawed = {problem.video for problem in annotations.problems if problem.error}
    videos = [video for video in annotations.videos if video.footage and video.frames and video.id not in unseen]
    turns: dict[str, int] = {}
    order = {}
    for video in videos:
        name = min(video.classes, default="")
        order[video] = turns[name] = turns.get(name, 0) + 1
    first = [video for video in videos if video.id in flawed][: count // 2]
    chosen = list(dict.fromkeys(first + sorted(videos, key=lambda video: order[video])))[:count]
    for number, video in enumerate(chosen):
        name = re.sub(r"[^\w-]+", "_", video.id)[-50:]
        with write_atomically(folder / f"{number:02d}_{name}.jpg") as file:
            _strip(video, annotations.classes).save(file, "JPEG", quality=88)
    return len(chosen)


def _strip(video: VideoRecord, classes: Sequence[str]) -> Image.Image:
    assert video.footage is not None
    acting = np.unique(np.concatenate([np.arange(t.start, t.stop) for t in video.tubes] or [np.arange(video.frames)]))
    frames = np.unique(acting[np.linspace(0, len(acting) - 1, FRAMES, dtype=int)].clip(max=video.frames - 1)).tolist()
    colours = {name: class_colour(index) for index, name in enumerate(classes)}
    pictures = []
    for frame, (picture, scale) in zip(frames, stills(video.footage, frames, WIDTH), strict=False):
        tubes = [tube for tube in video.tubes if tube.start <= frame < tube.stop]
        marks = [mark_of(tube, frame, colours.get(tube.label, (255, 255, 255)), scale) for tube in tubes]
        title = f"frame {frame}" if video.tubes else f"frame {frame}: {', '.join(sorted(video.classes)) or 'no action'}"
        joints = video.joints
        points = joints.points[frame][joints.visible[frame]] * scale if joints and frame < len(joints.points) else []
        paint(picture, [Mark(None, title, (255, 255, 255)), *marks], points)
        pictures.append(np.pad(np.asarray(picture), ((0, 0), (0, 4), (0, 0)), constant_values=255))
    return Image.fromarray(np.hstack(pictures))
