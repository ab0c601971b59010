"""UCF-101 (Soomro et al., 2012), and its 24 classes with the boxes that Singh et al. (2017) corrected."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, validate_call

from tubecnn.data.datasets.matlab import read_matlab
from tubecnn.data.datasets.official import Layout, first_present
from tubecnn.data.datasets.pickles import read_pickle
from tubecnn.data.text_file import parse_lines
from tubecnn.data.video import VideoFile, benchmark_decoder
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Problem, Split, Tube, VideoRecord

WIDTH, HEIGHT = 320, 240  # of the videos that have boxes
LAYOUT = Layout(
    "UCF-101",
    "ucf101",
    """\
Get the videos and the recognition splits from https://www.crcv.ucf.edu/data/UCF101.php and unpack them in {root}:
  UCF-101/<Class>/v_<Class>_g01_c01.avi ...
  ucfTrainTestlist/classInd.txt, trainlist01.txt, testlist01.txt ...
  pyannot.pkl or finalAnnots.mat    (for ucf101_24: https://github.com/gurkirt/corrected-UCF101-Annots)""",
)
SplitNumber = Annotated[int, Field(ge=1, le=3)]


@validate_call
def read_ucf101(root: Path, split: SplitNumber) -> Annotations:
    """The 101 classes, as labels of whole videos."""
    root = root.expanduser()
    lists = first_present(root, "ucfTrainTestlist", "testlist01.txt")
    lists = root if lists.is_file() else lists
    sides: dict[Split, Path] = {"train": lists / f"trainlist0{split}.txt", "test": lists / f"testlist0{split}.txt"}
    LAYOUT.require(root, sides.values())
    folder = first_present(root, "UCF-101", "UCF101", "videos")

    def record(side: Split, file: str, _number: str = "") -> VideoRecord:
        # A file's own name can spell its class differently. Its g-number is the source video.
        label, name = file.removesuffix(".avi").split("/")
        footage = VideoFile(folder / label / f"{name}.avi", benchmark_decoder())
        return VideoRecord(f"{label}/{name}", split=side, label=label, group=name.rpartition("_c")[0], footage=footage)

    videos = [
        video
        for side, path in sides.items()
        for video in parse_lines(path, "'<Class>/<video>.avi'", partial(record, side))
    ]
    return Annotations(tuple(sorted({str(v.label) for v in videos})), tuple(videos), layout=LAYOUT.describe(root))


@validate_call
def read_ucf101_24(root: Path, split: SplitNumber) -> Annotations:
    """The videos that have boxes. Published results use split 1."""
    root = root.expanduser()
    listed = read_ucf101(root, split)
    path = first_present(root, "pyannot.pkl", "finalAnnots.mat", "pyannot_with_class_names.pkl")
    LAYOUT.require(root, [path])
    try:
        entries = _from_matlab(path) if path.suffix == ".mat" else _from_pickle(path)
        videos = tuple(_with_tubes(video, *entries[video.id]) for video in listed.videos if video.id in entries)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise UserError(f"{path} is not Singh's corrected annotations ({error!r}). Download it again.") from error
    classes = tuple(sorted({name.partition("/")[0] for name in entries}))
    dropped = (video.id for video in listed.videos if video.label in classes and video.id not in entries)
    notes = tuple(Problem(name, "left out", "the corrected annotations drop it", error=False) for name in dropped)
    return replace(listed, classes=classes, videos=videos, problems=notes)


Entry = tuple[int, list[tuple[int, Any]]]  # frames, and each tube's first frame (from 0) and x, y, w, h (from 1)


def _from_pickle(path: Path) -> dict[str, Entry]:
    content = read_pickle(path)
    return {
        str(name): (int(video["numf"]), [(int(tube["sf"]), tube["boxes"]) for tube in video["annotations"]])
        for name, video in content.get("db", content).items()
    }


def _from_matlab(path: Path) -> dict[str, Entry]:
    return {
        video["name"].item(): (
            int(video["num_imgs"].item()),
            [(int(tube["sf"].item()) - 1, tube["boxes"]) for tube in video["tubes"].ravel()],
        )
        for video in read_matlab(path, ["annot"])[0].ravel()
    }


def _with_tubes(video: VideoRecord, frames: int, entries: list[tuple[int, Any]]) -> VideoRecord:
    tubes = []
    for start, stored in entries:
        near, size = np.hsplit(np.asarray(stored, dtype=np.float32).reshape(-1, 4), 2)  # uint8 would wrap round
        tubes.append(Tube(str(video.label), start, np.hstack([near, near + size]) - 1))
    return replace(video, width=WIDTH, height=HEIGHT, frames=frames, tubes=tuple(tubes))
