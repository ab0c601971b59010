"""J-HMDB and sub-JHMDB (Jhuang et al., 2013), as their archives unpack."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, validate_call
from tqdm import tqdm

from tubecnn.data.datasets.matlab import read_matlab
from tubecnn.data.datasets.official import Layout
from tubecnn.data.media import entries
from tubecnn.data.video import VideoFile, benchmark_decoder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Joints, Part, Split, Tube, VideoRecord

WIDTH, HEIGHT = 320, 240
VIDEOS = "ReCompress_Videos"
FOLDERS = {"boxes": "puppet_mask", "joints": "joint_positions"}
FLAGS: dict[str, Split] = {"1": "train", "2": "test"}
PAIRED = ("shoulder", "hip", "elbow", "knee", "wrist", "ankle")
JOINTS = ("neck", "belly", "face", *(f"{side}_{name}" for name in PAIRED for side in ("right", "left")))
SUBSET = (
    "catch", "climb_stairs", "golf", "jump", "kick_ball", "pick",
    "pullup", "push", "run", "shoot_ball", "swing_baseball", "walk",
)  # fmt: skip
LAYOUT = Layout(
    "J-HMDB",
    "jhmdb",
    """\
Get these archives from http://jhmdb.is.tue.mpg.de and unpack them in {root}:
  JHMDB_video.zip       ReCompress_Videos/<class>/<clip>.avi
  splits.zip            splits/<class>_test_split<1|2|3>.txt
  puppet_mask.zip       puppet_mask/<class>/<clip>/puppet_mask.mat            (for T-CNN)
  joint_positions.zip   joint_positions/<class>/<clip>/joint_positions.mat    (for JDD)
  sub_splits.zip        sub_splits/<class>_test_split_<1|2|3>.txt             (for sub_jhmdb)""",
)


@validate_call
def read_jhmdb(
    root: Path, split: Annotated[int, Field(ge=1, le=3)], part: Part = "boxes", subset: bool = False
) -> Annotations:
    """Read one of the three official splits, with boxes (the extents of the actor's masks), joints, or all
    that is there.

    Args:
        subset: sub-JHMDB, the clips that show a whole body.
    """
    root = root.expanduser()
    parts = [name for name, folder in FOLDERS.items() if part == name or (part == "all" and (root / folder).is_dir())]
    folders = [FOLDERS[name] for name in parts or ["boxes"]]
    LAYOUT.require(root, [root / folder for folder in folders])
    lists = _subset_lists(root, split) if subset else _full_lists(root, split, folders)
    LAYOUT.require(root, lists.values())
    listed = {f"{label}/{clip}": side for label, path in lists.items() for clip, side in _read_list(path).items()}
    if not listed:
        raise LAYOUT.error(root, f"{root} holds no classes")
    LAYOUT.require(root, [_file(root, name, each) for name in listed for each in parts])
    with ThreadPoolExecutor(4) as pool:  # most of the time goes to inflating masks, outside the GIL
        records = pool.map(lambda name: _record(root, name, listed[name], parts), listed)
        videos = tuple(tqdm(records, "Reading J-HMDB", len(listed), unit="video", leave=False))
    return Annotations(tuple(lists), videos, JOINTS if "joints" in parts else (), LAYOUT.describe(root))


def read_joint_positions(path: Path) -> Joints:
    """A ``joint_positions.mat``, true or estimated. It has no visibility flags."""
    (positions,) = read_matlab(path, ["pos_img"])
    positions = np.atleast_3d(positions)
    if positions.shape[:2] != (2, len(JOINTS)) or not np.isfinite(positions).all():
        raise UserError(f"{path}: pos_img must be finite and of shape (2, 15, frames), not {positions.shape}.")
    return Joints.all_visible(positions.T.astype(np.float32) - 0.5)  # MATLAB's first pixel is centred on 1


def _full_lists(root: Path, split: int, folders: list[str]) -> dict[str, Path]:
    suffix = f"_test_split{split}.txt"
    # A class counts if any archive has it, so that a missing list cannot drop it unnoticed.
    names = {path.name.removesuffix(suffix) for path in (root / "splits").glob(f"*{suffix}")}
    names |= {path.name for folder in (VIDEOS, *folders) for path in entries(root / folder) if path.is_dir()}
    return {name: root / "splits" / f"{name}{suffix}" for name in sorted(names) if not name.startswith((".", "__"))}


def _subset_lists(root: Path, split: int) -> dict[str, Path]:
    # The archive has no folder of its own, so its files may lie loose.
    folder = root if any(root.glob("*_test_split_?.txt")) else root / "sub_splits"
    return {name: folder / f"{name}_test_split_{split}.txt" for name in SUBSET}


def _file(root: Path, name: str, part: str) -> Path:
    return root / FOLDERS[part] / name / f"{FOLDERS[part]}.mat"


def _read_list(path: Path) -> dict[str, Split]:
    clips: dict[str, Split] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
        if not line.strip():
            continue
        *file, flag = line.strip().rsplit(maxsplit=1)
        if not file or flag not in FLAGS:
            raise UserError(f"{path}, line {number}: expected '<clip>.avi 1' (train) or 2 (test), got {line!r}.")
        clip = file[0].removesuffix(".avi")
        if clips.setdefault(clip, FLAGS[flag]) != FLAGS[flag]:
            raise UserError(f"{path}, line {number}: {clip} is listed for both training and testing.")
    if not clips:
        raise UserError(f"{path} lists no videos. Unpack its archive again.")
    return clips


def _record(root: Path, name: str, split: Split, parts: list[str]) -> VideoRecord:
    label, clip = name.split("/", maxsplit=1)
    footage = VideoFile(root / VIDEOS / f"{name}.avi", benchmark_decoder())
    # HMDB51 names a clip <source video>_<class>_<tags>.
    source = clip.rsplit(f"_{label}_", maxsplit=1)[0]
    record = VideoRecord(name, WIDTH, HEIGHT, 0, split, (), label, source, footage)
    if "joints" in parts:
        joints = read_joint_positions(_file(root, name, "joints"))
        record = replace(record, frames=len(joints.points), joints=joints)
    return _with_boxes(record, _file(root, name, "boxes")) if "boxes" in parts else record


def _with_boxes(record: VideoRecord, file: Path) -> VideoRecord:
    mask = np.atleast_3d(read_matlab(file, ["part_mask"])[0])
    height, width, frames = mask.shape
    rows, columns = mask.max(axis=1) > 0, mask.max(axis=0) > 0
    if not rows.any(axis=0).all():
        raise UserError(f"{file} has a frame with no actor. Unpack puppet_mask.zip again.")
    near = [columns.argmax(0), rows.argmax(0)]
    far = [width - columns[::-1].argmax(0), height - rows[::-1].argmax(0)]
    tube = Tube(str(record.label), 0, np.stack(near + far, axis=1).astype(np.float32))
    return replace(record, width=width, height=height, frames=frames, tubes=(tube,))
