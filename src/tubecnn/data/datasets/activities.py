"""Generated long activities: the same three actions, in an order that makes the class."""

from itertools import pairwise, permutations, product
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, validate_call

from tubecnn.data.datasets.drawing import DrawnScene
from tubecnn.data.datasets.figures import ACTIONS, extent, poses, skeleton
from tubecnn.data.datasets.jhmdb import JOINTS
from tubecnn.data.datasets.synthetic import BODY_HEIGHT, SIZE, Count, place
from tubecnn.structures import Annotations, Joints, Split, Tube, VideoRecord

ACTIVITIES = {"-".join(order): order for order in permutations(("jump", "kick", "wave"))}
ACTION_FRAMES = (24, 56)


@validate_call
def generate_activities(
    subjects: Annotated[int, Field(ge=2, le=1000)], takes: Count, seed: NonNegativeInt = 0
) -> Annotations:
    """Each subject, with a look and a room of their own, performs each activity ``takes`` times.

    The last subject is the test split.
    """
    videos = []
    for subject, (index, activity), take in product(range(subjects), enumerate(ACTIVITIES), range(takes)):
        person, random = np.random.default_rng([seed, subject]), np.random.default_rng([seed, subject, index, take, 1])
        height, look = person.uniform(*BODY_HEIGHT), int(person.integers(2**32))
        edges = np.cumsum([0, *random.integers(*ACTION_FRAMES, size=3)]).tolist()
        spans = list(zip(pairwise(edges), ACTIVITIES[activity], strict=True))
        motion = poses(edges[-1], [(start, stop, ACTIONS[name]) for (start, stop), name in spans], random)
        joints = place(skeleton(motion) * height, height, 0, 1, random)
        boxes = extent(joints, height).astype(np.float32)
        split: Split = "test" if subject == subjects - 1 else "train"
        name = f"subject_{subject}"
        videos.append(
            VideoRecord(
                f"{name}/{activity}_{take}",
                SIZE[1],
                SIZE[0],
                edges[-1],
                split,
                (Tube(activity, 0, boxes),),
                activity,
                group=name,
                subject=name,
                footage=DrawnScene(SIZE, joints[None], np.array([height]), look),
                joints=Joints.all_visible(joints),
            )
        )
    return Annotations(tuple(ACTIVITIES), tuple(videos), JOINTS)
