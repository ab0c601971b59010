"""Holding annotations against their footage: what is an error, and what can be repaired."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from tubecnn.data.cache import ArrayCache, Recipe
from tubecnn.data.limits import MAX_BOXES, MAX_CLASSES, MAX_VIDEOS, refuse_over
from tubecnn.data.video import FrameFolder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Array, Footage, Joints, Measures, Problem, Tube, VideoRecord

MISSING_MEDIA, UNREADABLE_MEDIA = NO_FOOTAGE = ("missing media", "unreadable media")
SPAN_SLACK = 1.0  # seconds; annotators round, and containers differ on a video's length

Note = Callable[[str, str, bool], None]  # takes a problem's kind, its detail, and whether it is an error


def check_dataset(annotations: Annotations, cache: ArrayCache | None) -> Annotations:
    """The dataset with its videos measured, its small flaws repaired, and all of them under ``problems``.

    A user can correct their own files, so most of what is repaired in an official dataset is an error there.

    Args:
        cache: Keeps the measures, which take a decoding of each video. With ``None`` no footage is looked at.
    """
    refuse_over(MAX_VIDEOS, len(annotations.videos), "videos", "The dataset")
    refuse_over(MAX_CLASSES, len(annotations.classes), "classes", "The dataset")
    refuse_over(MAX_BOXES, sum(len(t) for v in annotations.videos for t in v.tubes), "boxes", "The dataset")
    problems, videos = list(annotations.problems), []
    # If nothing starts at frame 0, a tube that is one frame too long was more likely counted from 1.
    own = [video for video in annotations.videos if not annotations.is_official(video)]
    from_zero = any(tube.start == 0 for video in own for tube in video.tubes)
    contents: dict[str, list[VideoRecord]] = defaultdict(list)
    with ThreadPoolExecutor(4) as pool:  # decoding runs outside the GIL
        measured = pool.map(partial(_measure, cache), annotations.videos)
        bar = tqdm(measured, "Checking videos", len(annotations.videos), unit="video", leave=False, delay=1)
        for video, found in zip(annotations.videos, bar, strict=True):
            official = annotations.is_official(video)

            def note(kind: str, detail: str, error: bool, name: str = video.id) -> None:
                problems.append(Problem(name, kind, detail, error))

            if isinstance(found, Problem):
                problems.append(found)
            elif found is not None:
                video = _fitted(video, found, note)
                if video.footage and not official:
                    contents[video.footage.fingerprint()].append(video)
            if strangers := video.classes - set(annotations.classes):
                note("unknown class", f"{min(strangers)!r} is not among the classes", True)
            videos.append(_checked(video, official, official or from_zero, note))
    problems += _repeats(annotations, list(contents.values()))
    return replace(annotations, videos=tuple(videos), problems=tuple(problems))


def _measure(cache: ArrayCache | None, video: VideoRecord) -> Measures | Problem | None:
    footage = video.footage
    if cache is None:
        return None
    if footage is None:
        return Problem(video.id, MISSING_MEDIA, "it has no path")
    if footage.path is None:
        return footage.measure()
    if isinstance(footage, FrameFolder) and not footage.pictures and footage.path.is_dir():
        return Problem(video.id, MISSING_MEDIA, f"{footage.path} has no video and no pictures")
    try:
        footage.path.stat()
        width, height, frames, fps = cache.take(_recipe(footage), np.arange(1))[0].tolist()
    except FileNotFoundError as error:
        return Problem(video.id, MISSING_MEDIA, f"{error.filename} is missing")
    except (UserError, OSError) as error:
        return Problem(video.id, UNREADABLE_MEDIA, str(error))
    return Measures(int(width), int(height), int(frames), fps)


def _recipe(footage: Footage) -> Recipe:
    return Recipe(
        f"measures/1 {footage.fingerprint()}", (1, 4), "float64", lambda: (np.array(f.measure()) for f in [footage])
    )


def _fitted(video: VideoRecord, found: Measures, note: Note) -> VideoRecord:
    """The video with the size and length that its footage has."""
    if video.width and (video.width, video.height) != found[:2]:
        sizes = f"it is {found.width}x{found.height}, and its annotations are for {video.width}x{video.height}"
        note("another size", f"{sizes}; they must be in the pixels of the upright video", True)
    joints = video.joints
    if video.frames and video.frames != found.frames:
        slight = abs(video.frames - found.frames) == 1
        detail = f"it has {found.frames} frames, and its annotations are for {video.frames}"
        note(
            "another length", detail if slight else f"{detail}; they may be for another edit or frame rate", not slight
        )
        if slight and joints is not None and len(joints.points) == video.frames:
            rows = np.arange(found.frames).clip(max=video.frames - 1)
            joints = Joints(joints.points[rows], joints.visible[rows])
    fps = found.fps or video.fps
    return replace(video, width=found.width, height=found.height, frames=found.frames, fps=fps, joints=joints)


def _checked(video: VideoRecord, official: bool, from_zero: bool, note: Note) -> VideoRecord:
    if video.joints is not None and video.frames and len(video.joints.points) != video.frames:
        note("another length", f"it has {video.frames} frames but {len(video.joints.points)} rows of joints", True)
    if video.frames and video.fps:
        length = video.frames / video.fps
        if late := [span for span in video.spans if span.stop > length + SPAN_SLACK]:
            detail = f"{len(late)} end after its {length:.1f} s"
            note("span past the end", f"{detail}; the benchmark counts them" if official else detail, not official)
    if video.tubes and max(np.abs(tube.boxes).max() for tube in video.tubes) <= 1.5:
        note("normalised boxes", "its boxes lie between 0 and 1; multiply them by its width and height", True)
        return video
    tubes = []
    for tube in video.tubes:
        if video.frames and tube.stop > video.frames:
            slight = tube.stop == video.frames + 1 and from_zero and len(tube) > 1
            detail = f"a tube of {tube.label} runs past its {video.frames} frames to frame {tube.stop - 1}"
            note("tube past the end", f"{detail}; {'cut' if slight else 'frames count from 0'}", not slight)
            if slight:
                scores = None if tube.frame_scores is None else tube.frame_scores[:-1]
                tube = replace(tube, boxes=tube.boxes[:-1], frame_scores=scores)
        tubes.append(replace(tube, boxes=_sound_boxes(tube, video, official, note)))
    return replace(video, tubes=tuple(tubes))


def _sound_boxes(tube: Tube, video: VideoRecord, official: bool, note: Note) -> Array:
    def where(mask: Array) -> str:
        first = mask.argmax()
        box = ", ".join(f"{value:g}" for value in tube.boxes[first])
        return f"{mask.sum()} of {tube.label}, first ({box}) in frame {tube.start + first}"

    boxes = tube.boxes
    empty = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) <= 0
    if empty.any():
        repaired = official and not empty.all()
        remedy = "the nearest sound box stands in" if repaired else "boxes are x1, y1, x2, y2, not x, y, width, height"
        note("empty box", f"{where(empty)}; {remedy}", not repaired)
        if not repaired:
            return boxes
        sound = np.flatnonzero(~empty)
        boxes = boxes[sound[np.interp(np.arange(len(boxes)), sound, np.arange(len(sound))).round().astype(int)]]
    inside = boxes.clip(0, (video.width, video.height) * 2).astype(np.float32) if video.width else boxes
    beyond = (inside != boxes).any(axis=1)
    if not beyond.any():
        return boxes
    lost = (inside[:, 2:] - inside[:, :2]).prod(axis=1) < (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) / 4
    picture = f"its {video.width}x{video.height} pixels"
    if lost.any() and not official:
        note("box outside the picture", f"{where(lost)}, is largely outside {picture}", True)
        return boxes
    note(
        "box over the edge",
        f"{where(beyond)}, crosses {picture}; {'kept as published' if official else 'clipped'}",
        False,
    )
    return boxes if official else inside


def _repeats(annotations: Annotations, copies: list[list[VideoRecord]]) -> Iterator[Problem]:
    """Videos that are listed twice, and ``copies`` of one footage that would leak between splits."""
    named: dict[str, list[VideoRecord]] = defaultdict(list)
    for video in annotations.videos:
        named[video.id].append(video)
    for name, videos in named.items():
        splits = sorted({str(video.split) for video in videos})
        if splits[1:]:
            yield Problem(name, "video in two splits", f"it is listed under {' and '.join(splits)}")
        elif videos[1:]:
            yield Problem(name, "video listed twice", "its id occurs twice")
    for first, *others in copies:
        for other in others:
            if other.split != first.split and other.id != first.id:
                detail = f"it is in {other.split}, and is the same footage as {first.id} in {first.split}"
                yield Problem(other.id, "video in two splits", detail)
