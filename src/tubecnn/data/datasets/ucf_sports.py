"""UCF-Sports (Rodriguez et al., 2008), on the split of Lan et al. (2011)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import validate_call

from tubecnn.data.datasets.official import Layout, first_present
from tubecnn.data.media import entries
from tubecnn.data.text_file import parse_lines
from tubecnn.data.video import FrameFolder, VideoFile
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Array, Problem, Tube, VideoRecord

# Each class's folders with their numbers of videos, and how many of its first videos are for testing.
CLASSES: dict[str, tuple[dict[str, int], int]] = {
    "Diving": ({"Diving-Side": 14}, 4),
    "Golf": ({"Golf-Swing-Back": 5, "Golf-Swing-Front": 8, "Golf-Swing-Side": 5}, 6),
    "Kicking": ({"Kicking-Front": 10, "Kicking-Side": 10}, 6),
    "Lifting": ({"Lifting": 6}, 2),
    "Riding": ({"Riding-Horse": 12}, 4),
    "Run": ({"Run-Side": 13}, 4),
    "SkateBoarding": ({"SkateBoarding-Front": 12}, 4),
    "Swing1": ({"Swing-Bench": 20}, 6),
    "Swing2": ({"Swing-SideAngle": 13}, 4),
    "Walk": ({"Walk-Front": 22}, 7),
}
LAYOUT = Layout(
    "UCF-Sports",
    "ucf_sports",
    """\
Get ucf_sports_actions.zip from https://www.crcv.ucf.edu/data/UCF_Sports_Action.php and unpack it in {root}.
Ten of its videos have no boxes, so add Peng's from https://github.com/pengxj/action-faster-rcnn:
  ucf_sports_actions/ucf action/<Folder>/001/    frames or an .avi, and gt/
  ucfsports-anno/001.txt ... 150.txt""",
)


@validate_call
def read_ucf_sports(root: Path, boxes: Literal["official", "peng"] = "official") -> Annotations:
    """Read all 150 videos.

    Args:
        boxes: "official" takes a video's ``gt/`` and ``gt2/``, and Peng's file only where it has none. "peng"
            takes his for all, with their far edges at ``x + w`` as his evaluator has them, a pixel further out.
    """
    root = root.expanduser()
    LAYOUT.require(root, [])
    folder = first_present(root, "ucf_sports_actions/ucf action", "ucf action", "official", ".")
    videos, problems = [], []
    for number, (label, name, tested) in enumerate(_videos(), start=1):
        peng = root / "ucfsports-anno" / f"{number:03d}.txt"
        actors = _official_boxes(folder / name) if boxes == "official" else []
        if peng.is_file():
            outside = _peng_boxes(peng, boxes == "peng")[len(actors) :]
            if outside and boxes == "official":
                detail = f"{len(outside)} of its actors have no gt folder and are read from {peng.name}"
                problems.append(Problem(name, "boxes from Peng", detail, error=False))
            actors += outside
        if not actors:
            problems.append(Problem(name, "missing boxes", f"neither {folder / name / 'gt'} nor {peng} is there"))
        tubes = tuple(Tube(label, 0, corners) for corners in actors)
        split: Literal["train", "test"] = "test" if tested else "train"
        videos.append(VideoRecord(name, split=split, tubes=tubes, label=label, footage=_footage(folder / name)))
    if not any(video.tubes for video in videos):
        raise LAYOUT.error(root, f"{root} holds no boxes")
    return Annotations(tuple(CLASSES), tuple(videos), layout=LAYOUT.describe(root), problems=tuple(problems))


def _videos() -> Iterator[tuple[str, str, bool]]:
    """Each video's class, folder and whether it is for testing, in the order of Lan's numbers."""
    for label, (folders, tested) in CLASSES.items():
        names = [f"{folder}/{index + 1:03d}" for folder, count in folders.items() for index in range(count)]
        yield from ((label, name, index < tested) for index, name in enumerate(names))


def _footage(folder: Path) -> FrameFolder | VideoFile:
    """The pictures, which the boxes were drawn on, or the video if there are none."""
    pictures = max(FrameFolder.at(folder), FrameFolder.at(folder / "jpeg"), key=lambda found: len(found.pictures))
    files = [path for path in entries(folder) if path.suffix.lower() == ".avi"]
    return VideoFile(files[0]) if files and not pictures.pictures else pictures


def _official_boxes(folder: Path) -> list[Array]:
    """Each actor's boxes (T, 4). The word that ends a line is often not the class."""

    def box(x: str, y: str, width: str, height: str, *_words: str) -> list[float]:
        return [float(value) for value in (x, y, width, height)]

    actors = []
    for name in ("gt", "gt2"):
        files = [path for path in entries(folder / name) if path.suffix == ".txt"]
        rows = [next(parse_lines(file, "'x y width height'", box), [0.0] * 4) for file in files]
        if rows:
            actors.append(_corners(np.array(rows)))
    return actors


def _peng_boxes(path: Path, inclusive: bool) -> list[Array]:
    rows = list(parse_lines(path, "a frame and 'x y width height' of each actor", lambda *row: [*map(float, row)]))
    if len({len(row) for row in rows}) != 1 or len(rows[0]) % 4 != 1:
        raise UserError(f"{path} must have a frame and four numbers for each actor on every line. Download it again.")
    actors = np.array(rows)[:, 1:].reshape(len(rows), -1, 4).swapaxes(0, 1)
    return [_corners(actor + np.array([0, 0, 1, 1]) * inclusive) for actor in actors]


def _corners(rows: Array) -> Array:
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:]]).astype(np.float32)
