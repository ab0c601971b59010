"""The order in which training visits videos."""

from collections.abc import Sequence

import numpy as np

from tubecnn.data.samples import Draw
from tubecnn.structures import Array

NEIGHBOURS = 64  # videos whose samples are shuffled together


def draw_samples(weights: Array, count: int, seed: Sequence[int], reuse: int) -> list[Draw]:
    """``count`` draws that visit videos in proportion to their ``weights``.

    Args:
        reuse: How many samples each visit gives. They are spread over the next few batches, so a dataset
            that outgrows the cache is decoded once for all of them.
    """
    random = np.random.default_rng(seed)
    visits = -(-count // reuse)
    # Evenly spaced points give every video its share, which independent draws would not.
    order = random.permutation(len(weights))
    points = (np.arange(visits) + random.random()) / visits * weights.sum()
    videos = random.permutation(
        order[np.searchsorted(weights[order].cumsum(), points, "right").clip(max=len(order) - 1)]
    )
    blocks = np.split(videos, range(NEIGHBOURS, visits, NEIGHBOURS))
    videos = np.concatenate([random.permutation(block.repeat(reuse)) for block in blocks])
    return list(zip(videos[:count].tolist(), random.integers(2**62, size=count).tolist(), strict=True))
