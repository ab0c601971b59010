"""Drawing figures on a cluttered background."""

import hashlib
from collections.abc import Generator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from tubecnn.data.datasets.figures import HEAD_RADIUS, LIMB_RADIUS
from tubecnn.data.datasets.jhmdb import JOINTS
from tubecnn.structures import Array, Measures, Size

ZOOM = 2  # drawn larger and then reduced, for smooth edges
CLUTTER = 24
LIMBS = {
    "legs": (("right_ankle", "right_knee", "right_hip", "belly", "left_hip", "left_knee", "left_ankle"),),
    "shirt": (
        ("right_hip", "right_shoulder", "belly", "left_shoulder", "left_hip"),
        ("right_wrist", "right_elbow", "right_shoulder", "neck", "left_shoulder", "left_elbow", "left_wrist"),
    ),
}


@dataclass(frozen=True, eq=False)
class DrawnScene:
    """Generated footage.

    Attributes:
        joints: (figures, T, 15, 2), in pixels.
        heights: (figures,), in pixels.
        seed: Chooses the colours and the clutter.
    """

    size: Size
    joints: Array
    heights: Array
    seed: int
    path: None = None

    def frames(self) -> Generator[Array, None, None]:
        """Yield RGB uint8 frames (H, W, 3) in order."""
        random = np.random.default_rng(self.seed)
        background = _background(self.size, random)
        colours = [[_vivid(random) for _ in range(3)] for _ in self.heights]
        for frame in self.joints.swapaxes(0, 1):
            image = background.copy()
            for joints, height, outfit in zip(frame, self.heights, colours, strict=True):
                _draw_figure(ImageDraw.Draw(image), joints * ZOOM - 0.5, height * ZOOM, outfit)
            yield np.asarray(image.reduce(ZOOM))

    def fingerprint(self) -> str:
        scene = hashlib.sha256(self.joints.tobytes() + self.heights.tobytes()).hexdigest()
        return f"{scene} {self.size} {self.seed} {_drawing_code()}"

    def measure(self) -> Measures:
        return Measures(self.size[1], self.size[0], self.joints.shape[1], 0)


@cache
def _drawing_code() -> str:
    source = Path(__file__).read_bytes() + repr((JOINTS, HEAD_RADIUS, LIMB_RADIUS, np.__version__)).encode()
    return hashlib.sha256(source).hexdigest()


def _vivid(random: np.random.Generator) -> tuple[int, ...]:
    return tuple(random.permutation([random.integers(200, 256), *random.integers(0, 256, 2)]).tolist())


def _background(size: Size, random: np.random.Generator) -> Image.Image:
    height, width = size[0] * ZOOM, size[1] * ZOOM
    wash = Image.fromarray(random.integers(20, 140, (3, 4, 3), dtype=np.uint8))
    image = wash.resize((width, height), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    for _ in range(CLUTTER):
        corner = random.uniform(-0.1, 1, 2) * (width, height)
        far = corner + random.uniform(0.04, 0.3, 2) * height
        colour = tuple(random.integers(0, 170, 3).tolist())
        shape = random.integers(3)
        if shape == 0:
            draw.line([*corner, *(corner + (far - corner) * (random.choice([-1, 1]), 1))], colour, height // 30)
        else:
            (draw.rectangle if shape == 1 else draw.ellipse)([*corner, *far], colour)
    return image


def _draw_figure(draw: ImageDraw.ImageDraw, joints: Array, height: float, colours: list[tuple[int, ...]]) -> None:
    points = dict(zip(JOINTS, joints.tolist(), strict=True))

    def disc(name: str, radius: float, colour: tuple[int, ...]) -> None:
        x, y = points[name]
        draw.ellipse([x - radius, y - radius, x + radius, y + radius], colour)

    for chains, colour in zip(LIMBS.values(), colours, strict=False):
        for chain in chains:
            draw.line([tuple(points[name]) for name in chain], colour, round(2 * LIMB_RADIUS * height))
            for name in chain:
                disc(name, LIMB_RADIUS * height - 0.5, colour)
    disc("face", HEAD_RADIUS * height - 0.5, colours[-1])
