"""Frame-mAP when the detector sees only a few frames at a time: ``python short_windows.py RUN...``."""

import sys
from dataclasses import replace
from pathlib import Path

from tubecnn import Detector
from tubecnn.cli.datasets import read_dataset
from tubecnn.cli.run_folder import RunFolder
from tubecnn.data.cache import shared_cache
from tubecnn.data.sources import ClipSource
from tubecnn.metrics.detection import FrameMAP
from tubecnn.structures import VideoRecord

CLIPS = (1, 2, 4)  # in a window


def in_windows(detector: Detector, source: ClipSource, video: VideoRecord, clips: int) -> VideoRecord:
    """Each window is a video of its own: neither boxes nor scores know of the others."""
    starts, tubes = range(0, video.frames, source.clip.length), []
    for first in range(0, len(starts), clips):
        found = detector.detect(source.stream(video, starts[first : first + clips]), video.size)
        tubes += [replace(tube, start=starts[first] + tube.start) for tube in found]
    return replace(video, tubes=tuple(tubes))


def frame_maps(run: RunFolder) -> dict[int, float]:
    """By the window's length in frames."""
    config, detector = run.read_config(), Detector.load(run.model)
    dataset = read_dataset(config)
    source = detector.network.encoder.source(shared_cache(config["data"]["cache_gb"]), detector.settings.clip)
    metrics = {clips: FrameMAP(dataset.classes) for clips in CLIPS}
    for video in dataset.split("test"):
        for clips, metric in metrics.items():
            metric.update(in_windows(detector, source, video, clips), video)
    return {clips * source.clip.length: float(metric.compute()) for clips, metric in metrics.items()}


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        scores = frame_maps(RunFolder(Path(folder)))
        print(folder, *(f"{frames} frames: {100 * score:.1f}" for frames, score in scores.items()), sep="   ")
