"""Generated videos, as files."""

from dataclasses import replace
from pathlib import Path

import av

from tubecnn.data.datasets.synthetic import generate_synthetic
from tubecnn.data.tubes_json import write_tubes
from tubecnn.data.video import VideoFile
from tubecnn.structures import Annotations, Size


def write_dataset(folder: Path, videos: int, frames: int, size: Size = (240, 320)) -> Annotations:
    """A folder for ``dataset=custom``, with ``videos`` to train on and one to test."""
    drawn = generate_synthetic(videos, 1, max(frames, 48))
    records = []
    for video in drawn.videos:
        assert video.footage is not None
        path = folder / f"{video.id}.mp4"
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, height=size[0], width=size[1])
            for _, picture in zip(range(frames), video.footage.frames(), strict=False):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            container.mux(stream.encode())
        tubes = [replace(t, boxes=t.boxes[: frames - t.start]) for t in video.tubes if t.start < frames]
        resized = tuple(tube.resized(video.size, size) for tube in tubes)
        fields = {"height": size[0], "width": size[1], "frames": frames, "joints": None}
        records.append(replace(video, tubes=resized, footage=VideoFile(path), **fields))
    annotations = Annotations(drawn.classes, tuple(records))
    write_tubes(annotations, folder / "tubes.json")
    return annotations
