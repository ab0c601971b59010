"""J-HMDB (Jhuang et al., 2013), as its archives unpack."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, validate_call
from tqdm import tqdm

from tubecnn.data.video import VideoFile, benchmark_decoder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Array, Split, Tube, VideoRecord

VIDEOS, MASKS, SPLITS = "ReCompress_Videos", "puppet_mask", "splits"
FLAGS: dict[str, Split] = {"1": "train", "2": "test"}
LAYOUT = """\
Get JHMDB_video.zip, puppet_mask.zip and splits.zip from http://jhmdb.is.tue.mpg.de and unpack them to:
  {root}/
    ReCompress_Videos/<class>/<clip>.avi
    puppet_mask/<class>/<clip>/puppet_mask.mat
    splits/<class>_test_split<1|2|3>.txt
If they are elsewhere, pass dataset.root=DIR or set TUBECNN_DATA to the folder that holds jhmdb/."""


@validate_call
def read_jhmdb(root: Path, split: Annotated[int, Field(ge=1, le=3)]) -> Annotations:
    """Read one of the three official splits. A box is the extent of the actor's mask."""
    root = root.expanduser()
    if not root.is_dir():
        raise _incomplete(root, f"there is no folder {root}")
    for folder in (VIDEOS, MASKS, SPLITS):
        if not (root / folder).is_dir():
            raise _incomplete(root, f"{root / folder} is missing")

    suffix = f"_test_split{split}.txt"
    # A class counts if any archive has it, so that a missing list cannot drop it unnoticed.
    names = {path.name.removesuffix(suffix) for path in (root / SPLITS).glob(f"*{suffix}")}
    names |= {path.name for folder in (VIDEOS, MASKS) for path in (root / folder).iterdir() if path.is_dir()}
    classes = sorted(name for name in names if not name.startswith((".", "__")))
    _require(root, [root / SPLITS / f"{label}{suffix}" for label in classes])

    listed = {
        f"{label}/{clip}": part
        for label in classes
        for clip, part in _read_list(root / SPLITS / f"{label}{suffix}").items()
    }
    if not listed:
        raise _incomplete(root, f"{root / SPLITS} lists no videos")
    _require(root, [path for name in listed for path in _files(root, name)])
    with ThreadPoolExecutor(4) as pool:  # most of the time goes to inflating masks, outside the GIL
        records = pool.map(lambda name: _record(root, name, listed[name]), listed)
        videos = tuple(tqdm(records, "Reading J-HMDB", len(listed), unit="video", leave=False))
    return Annotations(tuple(classes), videos)


def _files(root: Path, name: str) -> tuple[Path, Path]:
    return root / VIDEOS / f"{name}.avi", root / MASKS / name / "puppet_mask.mat"


def _require(root: Path, paths: list[Path]) -> None:
    missing = [path for path in paths if not path.is_file()]
    if missing:
        others = f" and {len(missing) - 1} more files are" if missing[1:] else " is"
        raise _incomplete(root, f"{missing[0]}{others} missing")


def _incomplete(root: Path, cause: str) -> UserError:
    return UserError(f"Cannot read J-HMDB: {cause}.\n{LAYOUT.format(root=root)}")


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
        raise UserError(f"{path} lists no videos. Unpack splits.zip again.")
    return clips


def _record(root: Path, name: str, split: Split) -> VideoRecord:
    label, clip = name.split("/", maxsplit=1)
    video, mask_file = _files(root, name)
    mask = _read_mask(mask_file)
    height, width, frames = mask.shape
    rows, columns = mask.any(axis=1), mask.any(axis=0)
    if not rows.any(axis=0).all():
        raise UserError(f"{mask_file} has a frame with no actor. Unpack puppet_mask.zip again.")
    near = [columns.argmax(0), rows.argmax(0)]
    far = [width - columns[::-1].argmax(0), height - rows[::-1].argmax(0)]
    tube = Tube(label, 0, np.stack(near + far, axis=1).astype(np.float32))
    # HMDB51 names a clip <source video>_<class>_<tags>.
    source = clip.rsplit(f"_{label}_", maxsplit=1)[0]
    footage = VideoFile(video, benchmark_decoder())
    return VideoRecord(name, width, height, frames, split, (tube,), label, source, footage)


def _read_mask(path: Path) -> Array:
    """(H, W, T)."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        return np.atleast_3d(loadmat(path)["part_mask"])
    except (MatReadError, OSError, ValueError, KeyError, IndexError, TypeError, zlib.error) as error:
        raise UserError(f"{path} is damaged ({error!r}). Unpack puppet_mask.zip again.") from error
