"""Best paths through a trellis with one column of proposals a clip."""

import numpy as np

from tubecnn.structures import Array


def best_paths(nodes: Array, edges: Array, count: int) -> tuple[Array, Array]:
    """The ``count`` paths with the largest sum of node and edge values, exactly, in time linear in ``m``.

    Args:
        nodes: (m, n); ``-inf`` marks a node that does not exist.
        edges: (m - 1, n, n), from a node in one column to a node in the next.

    Returns:
        Paths (k, m) and their sums (k,), best first; ``k`` is smaller than ``count`` if paths run out.
    """
    width = nodes.shape[1]
    # sums[j, r]: the r-th best path so far that ends in node j.
    sums = np.full((width, count), -np.inf)
    sums[:, 0] = nodes[0]
    origins = []
    for column, links in zip(nodes[1:], edges, strict=True):
        arriving = (links.T[:, :, None] + sums).reshape(width, -1)
        origins.append(np.argpartition(-arriving, count - 1, axis=1)[:, :count].copy())
        sums = np.take_along_axis(arriving, origins[-1], axis=1) + column[:, None]
    final = sums.ravel()
    best = np.argsort(-final, kind="stable")[:count]
    states = [best[np.isfinite(final[best])]]
    for origin in reversed(origins):
        states.append(origin.ravel()[states[-1]])
    return np.stack(states[::-1], axis=1) // count, final[states[0]]


def link_whole(actionness: Array, overlaps: Array, count: int) -> tuple[Array, Array]:
    """The best paths through every clip by the paper's Eq. 2: mean actionness plus mean overlap.

    Shapes and results are those of ``best_paths``.
    """
    return best_paths(actionness / len(actionness), overlaps / max(len(overlaps), 1), count)


def link_partial(actionness: Array, overlaps: Array, min_overlap: float, cost: float = 1.0) -> Array:
    """The best path that may start and end at any clip: one node a clip (m,), -1 where it has none.

    It sums Eq. 2's terms and pays ``cost`` for each link, so a path takes in a clip only when actionness plus
    overlap exceeds that. Links under ``min_overlap`` would jump between actors and are barred.
    """
    clips, width = actionness.shape
    before, after = width, width + 1  # two more nodes a column, for the time outside the path
    edges = np.full((clips - 1, width + 2, width + 2), -np.inf)
    edges[:, :width, :width] = np.where(overlaps >= min_overlap, overlaps - cost, -np.inf)
    edges[:, before, :after] = edges[:, :width, after] = edges[:, after, after] = 0
    path = best_paths(np.pad(actionness, ((0, 0), (0, 2))), edges, 1)[0][0]
    return np.where(path < width, path, -1)
