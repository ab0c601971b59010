"""Articulated figures, and the motions that make their classes.

Every figure has a random build, colours and resting pose. An action only oscillates some of the pose's
values around that rest, so one frame says little about the class.
"""

import numpy as np

from tubecnn.data.datasets.jhmdb import JOINTS
from tubecnn.structures import Array

HEAD_RADIUS, LIMB_RADIUS = 0.1, 0.045  # in body heights, like every length here

# A pose: the body's shift, the torso's lean, the limbs' angles outwards from straight down, and the size.
X, Y, LEAN, R_ARM, L_ARM, R_FOREARM, L_FOREARM, R_LEG, L_LEG, R_SHIN, L_SHIN, SIZE = range(12)
REST_LOW = np.array([0, 0, -0.2, 0.4, 0.4, -0.7, -0.7, 0.1, 0.1, -0.5, -0.5, 1])
REST_HIGH = np.array([0, 0, 0.2, 2.2, 2.2, 0.7, 0.7, 0.7, 0.7, 0.1, 0.1, 1])

# The amplitude of each value that a motion moves.
ACTIONS: dict[str, dict[int, float]] = {
    "jump": {Y: 0.13},
    "kick": {R_LEG: 0.45, L_LEG: 0.45},
    "sidestep": {X: 0.16},
    "wave": {R_ARM: 0.7, L_ARM: 0.7},
}
UNRELATED: dict[str, dict[int, float]] = {
    "sway": {LEAN: 0.4},
    "approach": {SIZE: 0.15},
    "beckon": {R_FOREARM: 1.0},
}


def poses(frames: int, spans: list[tuple[int, int, dict[int, float]]], random: np.random.Generator) -> Array:
    """Poses (frames, 12) of one figure, which moves in the ``(start, stop, motion)`` spans and else is still."""
    result = np.tile(random.uniform(REST_LOW, REST_HIGH), (frames, 1))
    for start, stop, motion in spans:
        period, strength = random.uniform(7, 11), random.uniform(0.8, 1.2) * random.choice([-1, 1])
        # The figure freezes where the motion leaves it.
        wave = strength * np.sin(2 * np.pi * np.clip(np.arange(frames) + 1 - start, 0, stop - start) / period)
        for value, amplitude in motion.items():
            result[:, value] += amplitude * wave
    return result


def skeleton(pose: Array) -> Array:
    """Joints (T, 15, 2) of poses (T, 12), in body heights from the resting belly."""

    def reach(angle: Array, length: float) -> Array:
        return length * np.stack([np.sin(angle), np.cos(angle)], axis=-1)

    lean = pose[:, LEAN]
    joints = {"belly": np.zeros((len(pose), 2)), "neck": -reach(lean, 0.26), "face": -reach(lean, 0.38)}
    for side, sign, offset in (("right", -1, 0), ("left", 1, 1)):
        arm, leg = sign * pose[:, R_ARM + offset] + lean, sign * pose[:, R_LEG + offset]
        shoulder = joints["neck"] + reach(lean + sign * np.pi / 2, 0.07)
        hip = joints["belly"] + (sign * 0.05, 0.06)
        elbow, knee = shoulder + reach(arm, 0.16), hip + reach(leg, 0.21)
        wrist = elbow + reach(arm + sign * pose[:, R_FOREARM + offset], 0.15)
        ankle = knee + reach(leg + sign * pose[:, R_SHIN + offset], 0.21)
        parts = {
            "shoulder": shoulder,
            "hip": hip,
            "elbow": elbow,
            "knee": knee,
            "wrist": wrist,
            "ankle": ankle,
        }
        joints.update({f"{side}_{name}": point for name, point in parts.items()})
    return np.stack([joints[name] for name in JOINTS], axis=1) * pose[:, None, [SIZE]] + pose[:, None, [X, Y]]


def extent(joints: Array, height: float) -> Array:
    """The boxes (T, 4) that hold a figure of ``height`` pixels with joints (T, 15, 2)."""
    radii = height * np.array([HEAD_RADIUS if name == "face" else LIMB_RADIUS for name in JOINTS])[:, None]
    return np.concatenate([(joints - radii).min(axis=1), (joints + radii).max(axis=1)], axis=1)
