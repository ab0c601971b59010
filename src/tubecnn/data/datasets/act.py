"""The ``*-GT.pkl`` layout with frame folders, as ACT (Kalogeiton et al., 2017) and MOC use it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt, validate_call

from tubecnn.data.datasets.official import Layout, first_present
from tubecnn.data.datasets.pickles import read_pickle
from tubecnn.data.limits import MAX_FRAMES, refuse_over
from tubecnn.data.media import entries
from tubecnn.data.tracks import TubeMaker
from tubecnn.data.video import FrameFolder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Split, VideoRecord, common_label

LAYOUT = Layout(
    "the ACT layout",
    "act",
    """\
{root} must hold one pickle and its frames, as https://github.com/MCG-NJU/MOC-Detector describes:
  <NAME>-GT.pkl
  Frames/<video>/00001.png ...    (or rgb-images/)""",
)


@validate_call
def read_act(root: Path, split: PositiveInt = 1) -> Annotations:
    """``root`` is the pickle, or the folder that holds it."""
    root = root.expanduser()
    files = [root] if root.is_file() else [path for path in entries(root) if path.name.lower().endswith("-gt.pkl")]
    if files[1:]:
        raise UserError(f"{root} has {files[0].name} and {files[1].name}. Pass one as dataset.root={files[0]}.")
    if not files:
        raise LAYOUT.error(root, f"there is no *-GT.pkl in {root}")
    path, content = files[0], read_pickle(files[0])
    folder, make = first_present(path.parent, "Frames", "rgb-images", "Rename_Images"), TubeMaker(path)
    try:
        if split > len(content["test_videos"]):
            raise UserError(f"dataset.split={split}, but {path} has {len(content['test_videos'])}.")
        classes = tuple(map(str, content["labels"]))
        sides: dict[Split, list[str]] = {side: content[f"{side}_videos"][split - 1] for side in ("train", "test")}
        videos = tuple(
            replace(_record(content, name, classes, folder, make), split=side)
            for side, names in sides.items()
            for name in names
        )
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise UserError(f"{path} is not an ACT ground-truth pickle ({error!r}).") from error
    return Annotations(classes, videos, layout=LAYOUT.describe(path.parent))


def _record(content: Any, name: str, classes: tuple[str, ...], folder: Path, make: TubeMaker) -> VideoRecord:
    (height, width), frames = map(int, content["resolution"][name]), int(content["nframes"][name])
    refuse_over(MAX_FRAMES, frames, "frames", name)
    tubes = tuple(
        # Frames count from 1, and a box's far corner is inside it.
        make(classes[label], rows[:, 0] - 1, rows[:, 1:5] + (0, 0, 1, 1))
        for label, tracks in content["gttubes"].get(name, {}).items()
        for rows in (np.asarray(track, dtype=np.float64) for track in tracks)
    )
    footage = FrameFolder(folder / name, FrameFolder.at(folder / name).pictures[:frames])
    return VideoRecord(str(name), width, height, frames, tubes=tubes, label=common_label(tubes), footage=footage)
