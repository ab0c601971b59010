"""Estimating a video's joints with the joint head."""

import numpy as np
import torch

from tubecnn.data.sources import ClipSource
from tubecnn.models.jdd import JDD
from tubecnn.ops.joints import clip_transform
from tubecnn.structures import Joints, VideoRecord


@torch.no_grad()
def estimate_joints(network: JDD, source: ClipSource, video: VideoRecord) -> Joints:
    """One actor's joints in the video's pixels, interpolated between the encoder's slices."""
    head, clip = network.joint_head, network.settings.clip
    located = torch.cat([head.locate(network.encode(b.inputs, head.layers)).cpu() for b in source.stream(video)])
    times = np.add.outer(np.arange(len(located)) * clip.length, head.slice_frames(located.shape[1]).numpy()).ravel()
    real = max(1, np.count_nonzero(times < video.frames))
    tracks = located.flatten(0, 1)[:real].flatten(1).numpy().T
    points = np.stack([np.interp(np.arange(video.frames), times[:real], track) for track in tracks], axis=1)
    scale, shift = clip_transform(video.size, clip.size, network.size)
    return Joints.all_visible((points.reshape(video.frames, -1, 2) - shift) / scale)
