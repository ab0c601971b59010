"""Small inputs that several test files share."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import scipy.io
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from PIL import Image

from tubecnn.cli.config import parse
from tubecnn.cli.main import run
from tubecnn.data.cache import shared_cache
from tubecnn.data.checks import check_dataset
from tubecnn.data.problems import require_sound
from tubecnn.models.checkpoint import load_checkpoint
from tubecnn.settings import DetectorSettings
from tubecnn.structures import Tube, VideoRecord

REPOSITORY = Path(__file__).parents[1]
CONF = str(REPOSITORY / "conf")
FEW_VIDEOS = ["dataset.train_videos=12", "dataset.test_videos=3", "data.validation=0.3"]
FEW_STEPS = [f"schedule.{head}.{item}" for head in ("tpn", "recognition") for item in ("steps=2", "validations=1")]
TINY = [
    *FEW_VIDEOS,
    *FEW_STEPS,
    "schedule.update_steps=1",
    "data.max_videos=2",
    "trainer.log_every_n_steps=1",
    "logger=csv",
]


def config(*overrides):
    with initialize_config_dir(CONF, version_base="1.3"):
        composed = compose("train", [*overrides, "output=unused"])
    composed.logger = None  # its folder is known only inside a run
    return OmegaConf.to_container(composed, resolve=True)


def detector_settings(*overrides):
    return parse(DetectorSettings, config(*overrides))


def train(*arguments):
    """The real command, in this process."""
    command("train", *arguments)


def command(name, *arguments):
    run(name, [str(argument) for argument in arguments], CONF)


def read(folder, name):
    return json.loads((folder / name).read_text())


def weights(folder):
    return load_checkpoint(folder / "model.ckpt").state_dict()


def assert_same(a, b):
    torch.testing.assert_close(a, b, rtol=0, atol=0)


def checked(annotations):
    """As training sees a dataset."""
    return require_sound(check_dataset(annotations, shared_cache(1)))


def random_boxes(random, *shape, extent=100):
    corner = random.uniform(0, extent * 0.6, (*shape, 2))
    return np.concatenate([corner, corner + random.uniform(2, extent * 0.6, (*shape, 2))], -1).astype(np.float32)


def still_tube(label, start, stop, box=(10, 10, 30, 50), score=None):
    return Tube(label, start, np.tile(np.array(box, dtype=np.float32), (stop - start, 1)), score)


def record(*tubes, name="video", **fields):
    return VideoRecord(name, **{"width": 100, "height": 100, "frames": 40, "tubes": tubes, **fields})


def literal_iou(a, b):
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0) * max(height, 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def numbered_frames(count, height=48, width=64):
    """Frames whose top half spells their index in eight black or white bars."""
    frames = np.full((count, height, width, 3), (200, 30, 30), dtype=np.uint8)
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    frames[:, : height // 2] = np.repeat(bits * 255, width // 8, axis=1)[:, None, :, None]
    return frames


def frame_number(frame):
    bars = frame[frame.shape[0] // 4, frame.shape[1] // 16 :: frame.shape[1] // 8, 1] > 127
    return int((bars << np.arange(8)).sum())


def write_video(
    path, frames, codec="libx264", pixels="yuv420p", options=None, rotation=0, rate=25, times=None, edit=None
):
    """``times`` are in seconds; ``edit`` may change the stream before it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, options=options or {})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixels
        if rotation:
            stream.set_display_rotation(rotation)
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if edit:
            edit(stream)
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_pictures(folder, frames, pattern="{:05d}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, start=1):
        Image.fromarray(frame).save(folder / pattern.format(number))
    return folder


def write_custom(root, labels=("run", "wave"), videos=6, frames=12):
    """Videos that all differ, and a ``tubes.csv`` with one tube in frames 2 to 9 of each."""
    rows = [("video", "frame", "track", "label", "x1", "y1", "x2", "y2")]
    for index in range(videos):
        write_video(root / "clips" / f"v{index}.mp4", numbered_frames(frames + index)[index:])
        rows += [(f"clips/v{index}.mp4", t, 0, labels[index % len(labels)], 8 + t, 4, 30 + t, 40) for t in range(2, 10)]
    with (root / "tubes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return root


def write_jhmdb(root, frames=10, classes=("run", "wave")):
    """Three clips a class in J-HMDB's layout; the actor covers columns 8 + t to 23 + t, rows 4 to 39."""
    mask = np.zeros((48, 64, frames), dtype=np.uint8)
    for t in range(frames):
        mask[4:40, 8 + t : 24 + t, t] = 1
    (root / "splits").mkdir(parents=True)
    for label in classes:
        clips = [f"{source}_{label}_f_nm_np1_fr_med_{i}" for i, source in enumerate(["@a(1)", "@a(1)", "b"])]
        for clip in clips:
            write_video(root / "ReCompress_Videos" / label / f"{clip}.avi", numbered_frames(frames), "mpeg4")
            (root / "puppet_mask" / label / clip).mkdir(parents=True)
            scipy.io.savemat(root / "puppet_mask" / label / clip / "puppet_mask.mat", {"part_mask": mask})
            (root / "joint_positions" / label / clip).mkdir(parents=True)
            positions = np.stack(np.meshgrid(range(frames), range(15))).astype(np.uint8)  # x is t, and y the joint
            scipy.io.savemat(root / "joint_positions" / label / clip / "joint_positions.mat", {"pos_img": positions})
        lines = [f"{clip}.avi {flag}\n" for clip, flag in zip(clips, "112", strict=True)]
        (root / "splits" / f"{label}_test_split1.txt").write_text("".join(lines))
    return root


def write_penn_action(root, frames=18):
    """Three videos of two classes, with small integer types, a box short and a box with no area."""
    (root / "labels").mkdir(parents=True)
    for index in range(6):
        (root / f"frames/{index + 1:04d}").mkdir(parents=True)
        for number, frame in enumerate(numbered_frames(frames), start=1):
            Image.fromarray(frame).save(root / f"frames/{index + 1:04d}/{number:06d}.jpg")
        variables = {
            "action": ["bowl", "squat"][index // 3],
            "x": np.full((frames, 13), 10 + index // 3 * 40, dtype=np.uint8),
            "y": np.tile(np.arange(13, dtype=np.uint8) * 3, (frames, 1)),
            "visibility": np.tile(np.arange(13) > 0, (frames, 1)),
            "bbox": np.array([[0, 0, 0, 0]] + [[t + 1, 5, 30, 40] for t in range(1, frames - 1)], dtype=np.uint8),
            "dimensions": np.array([48, 64, frames], dtype=np.uint8),
            "train": -1 if index % 3 == 2 else 1,
        }
        scipy.io.savemat(root / f"labels/{index + 1:04d}.mat", variables)
    return root


C3D_KEYS = {
    "mmaction": "conv1a.conv conv2a.conv conv3a.conv conv3b.conv conv4a.conv conv4b.conv "
    "conv5a.conv conv5b.conv fc6 fc7",
    "davidea": "conv1 conv2 conv3a conv3b conv4a conv4b conv5a conv5b fc6 fc7",
    "jfzhang": "features.0 features.3 features.6 features.8 features.11 features.13 features.16 features.18 "
    "classifier.0 classifier.3",
}


def sports1m_state(layout):
    """Weights with the real names and shapes. Layer ``i`` has the bias ``i / 100``; rows repeat to stay small."""
    channels = [3, 64, 128, 256, 256, 512, 512, 512, 512]
    shapes = [(channels[i + 1], channels[i], 3, 3, 3) for i in range(8)] + [(4096, 8192), (4096, 4096)]
    state = {}
    for index, (key, shape) in enumerate(zip(C3D_KEYS[layout].split(), shapes, strict=True)):
        state[f"{key}.weight"] = (torch.randn(1, *shape[1:]) / np.prod(shape[1:]) ** 0.5).expand(shape)
        state[f"{key}.bias"] = torch.full(shape[:1], index / 100)
    return state
