"""CVAT's XML export for video, version 1.1, of a task, a job or a project."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tubecnn.data.limits import MAX_FRAMES, refuse_over, require_file
from tubecnn.data.media import find_videos, video_ids
from tubecnn.data.splits import split_named
from tubecnn.data.tracks import TubeMaker
from tubecnn.data.video import footage_at
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Problem, Tube, VideoRecord, common_label

EXPORT = 'Export the annotations as "CVAT for video 1.1", with rectangles drawn as tracks.'


def read_cvat(root: Path, files: Sequence[Path]) -> Annotations:
    """The tracks in ``files``, for the videos under ``root`` that they name."""
    media: dict[str, list[Path]] = {}
    for path in find_videos(root):
        for name in {path.name.casefold(), path.stem.casefold()}:
            media.setdefault(name, []).append(path)
    make, classes, problems = TubeMaker(root), set(), []
    videos: list[tuple[Path, VideoRecord]] = []
    sources: dict[Path, Path] = {}
    for file in files:
        document = _parse(file)
        classes |= {(name.text or "").strip() for name in document.findall("meta/*/labels/label/name")}
        try:
            for task, tracks, offset in _tasks(document, file):
                video, partial = _record(document, task, tracks, offset, make)
                path = _locate(document, task, file, media)
                if path in sources:
                    raise UserError(
                        f"{sources[path]} and {file} both annotate {path.name}. Export its task as a whole."
                    )
                sources[path] = file
                problems += [(len(videos), "partly annotated", partial)] if partial else []
                if marks := [mark for track in tracks for mark in track.iter("attribute")]:
                    detail = f"a track's class is its label, so {marks[0].get('name')!r} is not read"
                    problems.append((len(videos), "attributes ignored", detail))
                videos.append((path, video))
        except (KeyError, ValueError, OverflowError) as error:
            raise UserError(f"{file} has a missing or bad value: {error}. {EXPORT}") from error
    names = video_ids([PurePosixPath(path.relative_to(root).as_posix()) for path, _ in videos])
    records = tuple(
        replace(v, id=name, footage=footage_at(path)) for name, (path, v) in zip(names, videos, strict=True)
    )
    notes = [Problem(names[index], kind, detail, error=False) for index, kind, detail in problems]
    for path in sorted({path for paths in media.values() for path in paths} - set(sources)):
        notes.append(Problem(path.relative_to(root).as_posix(), "left out", "no XML file annotates it", error=False))
    return Annotations(tuple(sorted(classes.union(*(v.classes for v in records)))), records, problems=tuple(notes))


def _parse(file: Path) -> Element:
    require_file(file, "CVAT's XML for video")
    try:
        document = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"{file} is not well-formed XML: {error}.") from None
    if document.tag != "annotations" or document.find("image") is not None:
        raise UserError(f"{file} is not CVAT's XML for video. {EXPORT}")
    for track in document.iter("track"):
        if other := [shape.tag for shape in track if shape.tag != "box" or float(shape.get("rotation") or 0)]:
            kind = "a rotated box" if other[0] == "box" else f"a {other[0]}"
            raise UserError(f"{file}: track {track.get('id')} has {kind}, and tubes are upright boxes. {EXPORT}")
    return document


def _tasks(document: Element, file: Path) -> Iterator[tuple[Element, list[Element], int]]:
    """Each video's description, its tracks, and what the file adds to their frame numbers."""
    tasks = document.findall("meta/project/tasks/task")
    if not tasks:
        alone = document.findall("meta/task") + document.findall("meta/job")
        yield alone[0] if alone else Element("task"), document.findall("track"), 0
        return
    tracks: dict[str | None, list[Element]] = {task.findtext("id"): [] for task in tasks}
    for track in document.iter("track"):
        tracks[track.get("task_id")].append(track)
    # A project numbers the frames of each subset's tasks one after another.
    offsets: dict[str | None, int] = {}
    for task in tasks:
        subset = task.findtext("subset")
        yield task, tracks[task.findtext("id")], offsets.setdefault(subset, 0)
        offsets[subset] += _whole(task, "start_frame") + _step(task) * _whole(task, "size")


def _record(
    document: Element, task: Element, tracks: list[Element], offset: int, make: TubeMaker
) -> tuple[VideoRecord, str | None]:
    """The video, and a remark if only a part of it was open for annotation."""
    first, count, step = _whole(task, "start_frame"), _whole(task, "size"), _step(task)
    last = first + (count - 1) * step
    refuse_over(MAX_FRAMES, last, "frames", make.source)
    tubes = tuple(tube for track in tracks for tube in _tubes(track, offset, last, make))
    size = task if task.find("original_size") is not None else document.find("meta")
    width, height = (0 if size is None else _whole(size, f"original_size/{side}") for side in ("width", "height"))
    part = first > 0 or task.tag == "job"  # a job does not say how long its video is
    frames = 0 if part or step > 1 else count
    video = VideoRecord(
        "", width, height, frames, split_named(task.findtext("subset") or ""), tubes, common_label(tubes)
    )
    return video, f"CVAT showed frames {first} to {last}; any others count as having no action" if part else None


def _tubes(track: Element, offset: int, last: int, make: TubeMaker) -> Iterator[Tube]:
    """As CVAT shows a track: it glides between keyframes, lasts until one is "outside", or else to the end."""
    frames: list[int] = []
    boxes: list[list[float]] = []
    label = track.attrib["label"].strip()
    for box in sorted(track, key=lambda box: int(box.attrib["frame"])):
        frame = int(box.attrib["frame"]) - offset
        corners = [float(box.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr")]
        if not 0 <= frame <= MAX_FRAMES or frame in frames[-1:] or not math.isfinite(sum(corners)):
            raise ValueError(f"frame {frame + offset} of track {track.get('id')}")
        frames.append(frame)
        boxes.append(corners)
        if box.get("outside") in ("1", "true"):
            if frames[1:]:
                tube = make(label, frames, boxes)
                yield replace(tube, boxes=tube.boxes[:-1])
            frames, boxes = [], []
    if frames:
        rest = int(last > frames[-1])
        yield make(label, frames + [last] * rest, boxes + boxes[-1:] * rest)


def _locate(document: Element, task: Element, file: Path, media: dict[str, list[Path]]) -> Path:
    """The video that the export names, or else the one named like the file, or the only one beside it."""
    source = task.findtext("source") or document.findtext("meta/source")
    names = [PurePosixPath(name.replace("\\", "/")).name for name in (source, task.findtext("name")) if name]
    in_project = document.find("meta/project") is not None
    for name in names + ([] if in_project else [file.stem, file.parent.name]):
        if found := media.get(name.casefold()):
            beside = [path for path in found if path.parent == file.parent]
            if len(beside or found) > 1:
                raise UserError(f"{file} may describe {found[0]} or {found[1]}. Put it in its video's folder.")
            return (beside or found)[0]
    beside = [] if source or in_project else list(find_videos(file.parent))
    return beside[0] if len(beside) == 1 else file.parent / (names[0] if names else f"{file.stem}.mp4")


def _whole(element: Element, name: str) -> int:
    return int(element.findtext(name) or 0)


def _step(task: Element) -> int:
    return int((task.findtext("frame_filter") or "").strip().removeprefix("step=") or 1)
