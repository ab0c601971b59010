"""Sharing work between the processes of a run on several devices. With one process, nothing is shared."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from torch import distributed

Item = TypeVar("Item")


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def world_size() -> int:
    return distributed.get_world_size() if _joined() else 1


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    """This rank's items. No item is repeated to even out the shares."""
    return items[rank() :: world_size()]


def gather(own: Sequence[Item]) -> list[Item]:
    """On every rank, the results of all the ranks' ``own_share``, in the order of the items."""
    if not _joined():
        return list(own)
    shares: list[Any] = [None] * world_size()
    distributed.all_gather_object(shares, list(own))
    return [shares[index % len(shares)][index // len(shares)] for index in range(sum(map(len, shares)))]


def from_first(make: Callable[[], Item]) -> Item:
    """Call ``make`` on rank 0 alone, while the others wait for its result."""
    if not _joined():
        return make()
    box: list[Any] = [make() if rank() == 0 else None]
    distributed.broadcast_object_list(box)
    return box[0]


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
