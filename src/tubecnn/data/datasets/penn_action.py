"""Penn Action (Zhang et al., 2013), as its archive unpacks."""

from pathlib import Path

import numpy as np
from pydantic import validate_call
from tqdm import tqdm

from tubecnn.data.datasets.matlab import read_matlab
from tubecnn.data.datasets.official import Layout, first_present
from tubecnn.data.video import FrameFolder
from tubecnn.structures import Annotations, Joints, Split, Tube, VideoRecord

PAIRED = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = ("head", *(f"{side}_{name}" for name in PAIRED for side in ("left", "right")))
LAYOUT = Layout(
    "Penn Action",
    "penn_action",
    """\
Get Penn_Action.tar.gz from https://dreamdragon.github.io/PennAction and unpack it in {root}:
  Penn_Action/frames/<number>/000001.jpg ...
  Penn_Action/labels/<number>.mat""",
)


@validate_call
def read_penn_action(root: Path) -> Annotations:
    """Read the labels and the official split."""
    root = root.expanduser()
    folder = first_present(root, "Penn_Action", ".")
    names = {path.stem for path in folder.glob("labels/[0-9]*.mat")} | {p.name for p in folder.glob("frames/[0-9]*")}
    files = {name: folder / "labels" / f"{name}.mat" for name in sorted(names)}
    LAYOUT.require(root, [folder / "labels", *files.values()])
    if not names:
        raise LAYOUT.error(root, f"{folder / 'labels'} is empty")
    bar = tqdm(files.items(), "Reading Penn Action", unit="video", leave=False)
    videos = tuple(_record(path, folder / "frames" / name) for name, path in bar)
    return Annotations(tuple(sorted({str(video.label) for video in videos})), videos, JOINTS, LAYOUT.describe(root))


def _record(path: Path, frames: Path) -> VideoRecord:
    variables = ["action", "x", "y", "visibility", "bbox", "dimensions", "train"]
    action, x, y, visible, corners, dimensions, train = read_matlab(path, variables)
    label, (height, width, count) = str(action.item()), dimensions.ravel().tolist()
    joints = Joints(np.stack([x, y], axis=-1).astype(np.float32) - 0.5, visible.astype(bool))  # MATLAB counts from 1
    # Two videos lack their last box. It and the boxes with no area are left empty, for the checks to repair.
    boxes = np.zeros((count, 4), dtype=np.float32)
    sound = np.flatnonzero((corners[:, 2:] > corners[:, :2]).all(axis=1))
    boxes[sound] = corners[sound].astype(np.float32) - (1, 1, 0, 0)
    tube = Tube(label, 0, boxes)
    split: Split = "train" if train.item() == 1 else "test"  # the other value is -1, which is also true
    footage = FrameFolder(frames, tuple(f"{number:06d}.jpg" for number in range(1, count + 1)))
    return VideoRecord(path.stem, width, height, count, split, (tube,), label, footage=footage, joints=joints)
