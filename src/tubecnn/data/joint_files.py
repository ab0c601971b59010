"""Joints from an outside pose estimator."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from tubecnn.data.datasets.jhmdb import JOINTS, read_joint_positions
from tubecnn.data.json_file import read_json
from tubecnn.errors import UserError
from tubecnn.structures import Annotations, Array, Joints, VideoRecord


def with_joints_from(path: Path, annotations: Annotations) -> Annotations:
    """Replace every video's joints by those in a folder in J-HMDB's layout, or in a COCO keypoint file."""
    if not path.exists():
        raise UserError(f"There is no file or folder of joints at {path}.")
    found, names = (_from_folder if path.is_dir() else _from_coco)(path, annotations)
    videos = tuple(replace(video, joints=found[video.id]) for video in annotations.videos)
    return replace(annotations, videos=videos, joint_names=names)


def with_joints_for(names: tuple[str, ...], annotations: Annotations, path: Path | None) -> Annotations:
    """With the joints that a trained model pools at: those in ``path``, or else the dataset's own."""
    if not names:
        videos = (replace(v, joints=Joints.all_visible(np.zeros((v.frames, 0, 2)))) for v in annotations.videos)
        return replace(annotations, videos=tuple(videos), joint_names=())
    if path is not None:
        annotations = with_joints_from(path.expanduser(), annotations)
    if annotations.joint_names != names or any(video.joints is None for video in annotations.videos):
        raise UserError(
            f"The model needs these joints for every video, in this order: {', '.join(names)}. Pass joints=FILE."
        )
    return annotations


def _from_folder(folder: Path, annotations: Annotations) -> tuple[dict[str, Joints], tuple[str, ...]]:
    found = {}
    for video in annotations.videos:
        file = folder / video.id / "joint_positions.mat"
        if not file.is_file():
            raise UserError(f"{file} is missing. Every video needs estimated joints.")
        found[video.id] = read_joint_positions(file)
        if (count := len(found[video.id].points)) != video.frames:
            raise UserError(f"{file} has joints for {count} frames, but the video has {video.frames}.")
    return found, JOINTS


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: PositiveInt | None = None
    height: PositiveInt | None = None


class _Person(BaseModel):
    image_id: int | str
    keypoints: list[FiniteFloat]
    score: float = 0
    area: float = 0


class _Category(BaseModel):
    keypoints: Annotated[list[str], Field(min_length=1)]


class _Coco(BaseModel):
    images: Annotated[list[_Image], Field(min_length=1)]
    annotations: list[_Person]
    categories: Annotated[list[_Category], Field(min_length=1)]


def _from_coco(path: Path, annotations: Annotations) -> tuple[dict[str, Joints], tuple[str, ...]]:
    coco = read_json(path, _Coco, "a COCO keypoint file with images, annotations and categories")
    names = tuple(coco.categories[0].keypoints)
    videos = {video.id: video for video in annotations.videos}
    images = {image.id: image for image in coco.images}
    places = {image.id: _place(image.file_name, videos, path) for image in coco.images}
    base = min(number for _, number in places.values())
    if base > 1:
        raise UserError(f"{path}: its first image is number {base}. List images from each video's first, 0 or 1.")
    people: dict[str, dict[int, Array]] = defaultdict(dict)
    # Where a frame has several people, the most confident one, or else the largest, is written last.
    for person in sorted(coco.annotations, key=lambda person: (person.score, person.area)):
        if person.image_id not in places:
            raise UserError(f"{path}: an annotation has the image_id {person.image_id!r}, which no image has.")
        if len(person.keypoints) != 3 * len(names):
            raise UserError(f"{path}: image {person.image_id!r} needs x, y, visibility for {len(names)} keypoints.")
        (name, number), image = places[person.image_id], images[person.image_id]
        keypoints = np.reshape(person.keypoints, (-1, 3))
        if name is not None and keypoints[:, 2].any():
            # The estimator may have seen resized frames.
            width, height = videos[name].width, videos[name].height
            scale = (width / (image.width or width), height / (image.height or height), 1)
            people[name][number - base] = keypoints * scale
    return {video.id: _track(people[video.id], video, path) for video in annotations.videos}, names


def _place(file_name: str, ids: Container[str], path: Path) -> tuple[str | None, int]:
    """The video, if the dataset has it, and the frame number of ``.../<video id>/<number>.<ext>``."""
    name = PurePosixPath(file_name.replace("\\", "/"))
    number = re.search(r"\d+$", name.stem)
    if number is None:
        raise UserError(f"{path}: the image {file_name!r} must be named <video id>/<frame number>.<extension>.")
    folders = name.parent.parts
    endings = ("/".join(folders[index:]) for index in range(len(folders)))
    return next((ending for ending in endings if ending in ids), None), int(number[0])


def _track(frames: dict[int, Array], video: VideoRecord, path: Path) -> Joints:
    """A frame with nobody in it borrows its neighbours' points, as not visible."""
    if not frames:
        raise UserError(f"{path} has no keypoints for {video.id}. Name its images {video.id}/<frame number>.jpg.")
    if max(frames) >= video.frames:
        raise UserError(f"{path} has keypoints past the {video.frames} frames of {video.id}.")
    known, times = sorted(frames), np.arange(video.frames)
    values = np.stack([frames[index] for index in known])[
        np.interp(times, known, range(len(known))).round().astype(int)
    ]
    return Joints(values[..., :2].astype(np.float32), (values[..., 2] > 0) & np.isin(times, known)[:, None])
