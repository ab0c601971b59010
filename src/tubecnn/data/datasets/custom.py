"""A user's own videos, with annotations in one of several forms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, validate_call

from tubecnn.data.cvat import read_cvat
from tubecnn.data.datasets.act import read_act
from tubecnn.data.media import entries, find_videos, is_overlay, video_ids
from tubecnn.data.splits import assign_splits, split_named
from tubecnn.data.tubes_csv import Gaps, read_tubes_csv
from tubecnn.data.tubes_json import read_tubes
from tubecnn.data.video import footage_at
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, VideoRecord, common_label

TABLES = ("tubes.json", "tubes.csv")
FORMS = """\
dataset.root must be a folder with one of:
  tubes.json, or tubes.csv with the columns video,frame,track,label,x1,y1,x2,y2
  CVAT's XML for video, beside the videos
  one folder of videos for each class"""


@validate_call
def read_custom(
    root: Path,
    test_share: Annotated[float, Field(ge=0, le=1)] = 0.2,
    seed: NonNegativeInt = 0,
    gaps: Gaps | None = None,
) -> Annotations:
    """Read a folder, or one annotation file. If no video is marked for testing, ``test_share`` of them are."""
    root = root.expanduser()
    annotations = read_annotation_file(root, gaps) if root.is_file() else _read_folder(root, gaps)
    videos = tuple(replace(v, label=v.label or common_label([*v.tubes, *v.spans])) for v in annotations.videos)
    return assign_splits(replace(annotations, videos=tuple(_copies_grouped(videos))), test_share, seed)


def read_annotation_file(path: Path, gaps: Gaps | None = None) -> Annotations:
    """``tubes.json``, ``tubes.csv``, CVAT's XML or split 1 of an ACT pickle, by its extension."""
    if path.suffix.lower() == ".pkl":
        return read_act(path)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_tubes_csv(path, gaps)
    return read_cvat(path.parent, [path]) if path.suffix.lower() == ".xml" else read_tubes(path)


def _copies_grouped(videos: Sequence[VideoRecord]) -> Iterator[VideoRecord]:
    """So that no split that is made here parts two copies of one video."""
    copies: dict[str, list[VideoRecord]] = defaultdict(list)
    for video in videos:
        with suppress(OSError, UserError):  # the checks report it
            if video.footage:
                copies[video.footage.fingerprint()].append(video)
    groups = {video: same[0].group or same[0].id for same in copies.values() if same[1:] for video in same}
    return (replace(video, group=video.group or groups.get(video)) for video in videos)


def _read_folder(root: Path, gaps: Gaps | None) -> Annotations:
    if not root.is_dir():
        raise UserError(f"There is no folder {root}. {FORMS}")
    inside = entries(root)
    tables = [path for path in inside if path.name.lower() in TABLES]
    if tables[1:]:
        raise UserError(f"{root} has both {tables[0].name} and {tables[1].name}. Pass one as dataset.root={tables[1]}.")
    if tables:
        return read_annotation_file(tables[0], gaps)
    exports = [p for p in sorted(root.rglob("*.[xX][mM][lL]")) if not p.name.startswith(".") and _is_cvat(p)]
    if exports:
        return read_cvat(root, exports)
    if others := [path for path in inside if path.suffix.lower() in (".csv", ".tsv", ".json", ".xls", ".xlsx")]:
        raise UserError(f"{root} has {others[0].name} but no tubes.csv or tubes.json. Save it so, or move it. {FORMS}")
    below = (path for folder in inside for path in entries(folder) if path.name.lower() in TABLES)
    if nested := [path for path in below if not any(path.parent.glob("*.log"))]:  # nor a command's result
        raise UserError(f"{root} has annotations only in a subfolder. Pass dataset.root={nested[0]}.")
    return _read_class_folders(root)


def _is_cvat(path: Path) -> bool:
    """Cameras put XML files of their own beside their videos."""
    with path.open("rb") as file:
        return b"<annotations" in file.read(4096)


def _read_class_folders(root: Path) -> Annotations:
    """``CLASS/video``, or ``SPLIT/CLASS/video``."""
    paths = [path.relative_to(root) for path in find_videos(root) if not is_overlay(path)]
    videos = []
    for name, path in zip(video_ids(paths), paths, strict=True):
        split = split_named(path.parts[0]) if path.parts else None
        parts = path.parts[split is not None :]
        if len(parts) < 2:
            raise UserError(f"{root / path} has no annotations, and is not inside a class's folder. {FORMS}")
        videos.append(VideoRecord(name, split=split, label=parts[0], footage=footage_at(root / path)))
    if not videos:
        raise UserError(f"{root} has no annotations and no videos. {FORMS}")
    classes = tuple(sorted({str(video.label) for video in videos}))
    if len(classes) == 1:
        raise UserError(
            f"{root} has no annotations, and {classes[0]} would be its only class. Unpack any archive. {FORMS}"
        )
    return Annotations(classes, tuple(videos))
