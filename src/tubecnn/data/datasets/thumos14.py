"""THUMOS'14 (Jiang et al., 2014): untrimmed videos with the times of their actions."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import validate_call

from tubecnn.data.datasets.custom import read_annotation_file
from tubecnn.data.datasets.official import Layout
from tubecnn.data.media import VIDEOS
from tubecnn.data.selection import rename_classes
from tubecnn.data.text_file import parse_lines
from tubecnn.data.video import VideoFile
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Span, Split, VideoRecord

# The benchmark trains on its "validation" videos.
SUBSETS: dict[str, Split] = {"val": "train", "test": "test"}
LAYOUT = Layout(
    "THUMOS'14",
    "thumos14",
    """\
Get the temporal annotations and videos from https://www.crcv.ucf.edu/THUMOS14/download.html, and unpack them
anywhere under {root}:
  <Class>_test.txt, Ambiguous_test.txt, video_test_0000004.mp4 ...
  <Class>_val.txt, Ambiguous_val.txt, video_validation_0000051.mp4 ...    (only to train on them)""",
)


@validate_call
def read_thumos14(root: Path, boxes: Path | None = None) -> Annotations:
    """Read the videos that have an action, as the official evaluation does.

    Args:
        boxes: Tubes for some of the videos, as ``tubes.json``, ``tubes.csv`` or an ACT pickle.
    """
    root = root.expanduser()
    LAYOUT.require(root, [])
    files = [path for path in sorted(root.glob("*/**/*")) + sorted(root.glob("*")) if not path.name.startswith(".")]
    media = {path.stem: path for path in files if path.suffix.lower() in VIDEOS}
    lists = {path.name: path for path in files if path.suffix == ".txt" and path.stem.rpartition("_")[2] in SUBSETS}
    if not any(name.endswith("_test.txt") for name in lists):
        raise LAYOUT.error(root, f"there is no <Class>_test.txt under {root}")
    spans: dict[tuple[str, Split], list[Span]] = defaultdict(list)
    classes = set()
    for path in lists.values():
        label, _, subset = path.stem.rpartition("_")
        classes.add(label)
        for name, start, stop in parse_lines(path, "'<video> <start> <end>'", lambda v, a, b: (v, float(a), float(b))):
            spans[name, SUBSETS[subset]].append(Span(None if label == "Ambiguous" else label, start, stop))
    if missing := [name for name in classes | {"Ambiguous"} if f"{name}_test.txt" not in lists]:
        raise LAYOUT.error(root, f"{min(missing)}_test.txt is missing")
    videos = tuple(
        VideoRecord(name, split=split, footage=VideoFile(media.get(name, root / f"{name}.mp4")), spans=tuple(found))
        for (name, split), found in sorted(spans.items())
        if any(span.label for span in found)
    )
    annotations = Annotations(tuple(sorted(classes - {"Ambiguous"})), videos, layout=LAYOUT.describe(root))
    return annotations if boxes is None else _with_boxes(annotations, boxes.expanduser())


def _with_boxes(annotations: Annotations, path: Path) -> Annotations:
    source = read_annotation_file(path)
    source = rename_classes(source, annotations.classes)
    boxed = {PurePosixPath(video.id).stem: video for video in source.videos}
    if strangers := set(boxed) - {video.id for video in annotations.videos}:
        raise UserError(f"{path} has boxes for {min(strangers)}, which is no THUMOS'14 video with an action.")

    def merged(video: VideoRecord) -> VideoRecord:
        own = boxed.get(video.id, video)
        return replace(video, width=own.width, height=own.height, tubes=own.tubes, fps=own.fps)

    videos = tuple(map(merged, annotations.videos))
    return replace(
        annotations, videos=videos, problems=source.problems, unofficial=frozenset(() if source.layout else boxed)
    )
