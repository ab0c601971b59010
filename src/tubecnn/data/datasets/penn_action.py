"""Penn Action (Zhang et al., 2013), as its archive unpacks."""

from pathlib import Path

import numpy as np
from pydantic import validate_call
from tqdm import tqdm

from tubecnn.data.datasets.matlab import read_matlab
from tubecnn.data.video import FrameFolder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Array, Joints, Split, Tube, VideoRecord

PAIRED = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = ("head", *(f"{side}_{name}" for name in PAIRED for side in ("left", "right")))
LAYOUT = """\
Get Penn_Action.tar.gz from https://dreamdragon.github.io/PennAction and unpack it in {root}:
  Penn_Action/frames/<number>/000001.jpg ...
  Penn_Action/labels/<number>.mat
If it is elsewhere, pass dataset.root=DIR or set TUBECNN_DATA to the folder that holds penn_action/."""


@validate_call
def read_penn_action(root: Path) -> Annotations:
    """Read the labels and the official split, and check that every frame is there."""
    root = root.expanduser()
    folder = root / "Penn_Action" if (root / "Penn_Action").is_dir() else root
    names = {path.stem for path in folder.glob("labels/[0-9]*.mat")} | {p.name for p in folder.glob("frames/[0-9]*")}
    if not names:
        raise _incomplete(root, f"{folder / 'labels'} is missing or empty")
    videos = []
    for name in tqdm(sorted(names), "Reading Penn Action", unit="video", leave=False):
        labels, frames = folder / "labels" / f"{name}.mat", folder / "frames" / name
        for path in (labels, frames):
            if not path.exists():
                raise _incomplete(root, f"{path} is missing")
        videos.append(read_labels(labels, frames))
        if missing := set(_pictures(videos[-1].frames)) - {path.name for path in frames.iterdir()}:
            raise _incomplete(root, f"{frames / min(missing)} is missing")
    return Annotations(tuple(sorted({str(video.label) for video in videos})), tuple(videos), JOINTS)


def read_labels(path: Path, frames: Path) -> VideoRecord:
    variables = ["action", "x", "y", "visibility", "bbox", "dimensions", "train"]
    action, x, y, visible, corners, dimensions, train = read_matlab(path, variables)
    label, (height, width, count) = str(action.item()), dimensions.ravel().tolist()
    joints = Joints(np.stack([x, y], axis=-1).astype(np.float32) - 0.5, visible.astype(bool))  # MATLAB counts from 1
    tube = Tube(label, 0, _repaired(corners.astype(np.float32), count) - np.array([1, 1, 0, 0], dtype=np.float32))
    split: Split = "train" if train.item() == 1 else "test"  # the other value is -1, which is also true
    footage = FrameFolder(frames, _pictures(count))
    return VideoRecord(path.stem, width, height, count, split, (tube,), label, footage=footage, joints=joints)


def _pictures(count: int) -> tuple[str, ...]:
    return tuple(f"{number:06d}.jpg" for number in range(1, count + 1))


def _repaired(corners: Array, frames: int) -> Array:
    """Two videos lack their last box and some boxes have no area: those frames take the nearest sound box."""
    sound = np.flatnonzero((corners[:, 2:] > corners[:, :2]).all(axis=1))
    return corners[sound[np.abs(np.arange(frames)[:, None] - sound).argmin(axis=1)]]


def _incomplete(root: Path, cause: str) -> UserError:
    return UserError(f"Cannot read Penn Action: {cause}.\n{LAYOUT.format(root=root)}")
