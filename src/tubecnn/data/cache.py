"""Arrays on disk, named by what they were made from, shared between jobs and kept to a size budget."""

import hashlib
import math
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from tubecnn.structures import Array

# Evicting a little more than needed spares a scan of the folder at every later write.
LOW_WATER = 0.9
LOCK_DIGITS = 3


def cache_folder() -> Path:
    return Path(os.environ.get("TUBECNN_CACHE") or platformdirs.user_cache_dir("tubecnn")).expanduser()


@dataclass(frozen=True)
class Recipe:
    """An array that can be made one row at a time.

    Attributes:
        key: Everything that shapes the content.
        rows: Yields the ``shape[0]`` rows in order.
        derived: Whether ``rows`` reads other entries, which must not be derived themselves.
    """

    key: str
    shape: tuple[int, ...]
    dtype: str
    rows: Callable[[], Generator[Array, None, None]]
    derived: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class ArrayCache:
    """Least recently used entries leave first. An array larger than the budget is made afresh each time."""

    def __init__(self, folder: Path, budget: int) -> None:
        self.folder = folder
        self.budget = budget
        (folder / "locks").mkdir(parents=True, exist_ok=True)

    def take(self, recipe: Recipe, indices: Array, columns: slice = slice(None)) -> Array:
        """``array[indices, columns]``, without holding the whole array in memory."""
        stored = self.open(recipe)
        if stored is not None:
            return np.asarray(stored[indices, columns])
        wanted = set(indices.ravel().tolist())
        with closing(recipe.rows()) as rows:
            numbered = zip(range(max(wanted) + 1), rows, strict=False)
            found = np.stack([row[columns] for index, row in numbered if index in wanted])
        return found[np.searchsorted(sorted(wanted), indices)].astype(recipe.dtype)

    def iterate(self, recipe: Recipe) -> Iterator[Array]:
        """The rows in order."""
        stored = self.open(recipe)
        return recipe.rows() if stored is None else iter(stored)

    def open(self, recipe: Recipe) -> Array | None:
        """The memory-mapped array, made now if need be; ``None`` if it cannot fit."""
        if recipe.nbytes > self.budget:
            return None
        name = hashlib.sha256(f"{recipe.key} {recipe.shape} {recipe.dtype}".encode()).hexdigest()
        path = self.folder / f"{name}{'.derived' * recipe.derived}.bin"
        stored = _map(path, recipe)
        if stored is not None:
            return stored
        with self._lock(path):
            # Another job may have made it while this one waited.
            stored = _map(path, recipe)
            return self._make(path, recipe) if stored is None else stored

    def _make(self, path: Path, recipe: Recipe) -> Array | None:
        part = path.with_suffix(".part")
        try:
            if not self._reserve(part, recipe.nbytes):
                return None
            with part.open("r+b") as file:
                for row in recipe.rows():
                    file.write(np.ascontiguousarray(row, dtype=recipe.dtype).data)
                if file.tell() != recipe.nbytes:
                    raise ValueError(f"The rows do not make an array of shape {recipe.shape}.")
                file.flush()
                os.fsync(file.fileno())
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
        return _map(path, recipe)

    def shrink(self) -> None:
        """Come down to the budget, which may be lower than an earlier run's."""
        with FileLock(self.folder / "locks" / "budget"):
            self._make_room(0)

    def _reserve(self, part: Path, size: int) -> bool:
        """Make room, and create ``part`` at its final size so that other jobs count it."""
        with FileLock(self.folder / "locks" / "budget"):
            if not self._make_room(size):
                return False
            with part.open("wb") as file:
                file.truncate(size)
        return True

    def _make_room(self, size: int) -> bool:
        ledger = self.folder / "used"
        try:
            used = int(ledger.read_text())  # never too low; a scan corrects it
        except (OSError, ValueError):
            used = self.budget + 1
        if used + size > self.budget:
            used = self._evict(int(self.budget * LOW_WATER) - size)
        fits = used + size <= self.budget
        ledger.write_text(str(used + size * fits))
        return fits

    def _evict(self, target: int) -> int:
        """Delete what killed jobs left, then the oldest entries down to ``target``; return the bytes left."""
        entries = []
        # Parts first: one that is finished during the scan is then counted twice, not missed.
        for pattern in ("*.part", "*.bin"):
            for path in self.folder.glob(pattern):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    entries.append((path.suffix == ".bin", status.st_mtime_ns, status.st_size, path))
        used = sum(size for _, _, size, _ in entries)
        for complete, _, size, path in sorted(entries):
            if complete and used <= target:
                break
            # A held lock means that a job is writing this entry; Windows also keeps mapped files.
            with suppress(Timeout, PermissionError), self._lock(path).acquire(timeout=0):
                path.unlink(missing_ok=True)
                used -= size
        return used

    def _lock(self, path: Path) -> FileLock:
        # Entries share locks, since a lock file cannot safely be deleted with its entry. Derived entries
        # have their own, or a job could wait for a lock that it holds.
        return FileLock(self.folder / "locks" / (path.name[:LOCK_DIGITS] + Path(path.stem).suffix))


def _map(path: Path, recipe: Recipe) -> Array | None:
    try:
        os.utime(path)
        return np.memmap(path, dtype=recipe.dtype, mode="r", shape=recipe.shape)
    except (FileNotFoundError, ValueError):  # absent, or cut short
        return None


def shared_cache(gigabytes: float) -> ArrayCache:
    cache = ArrayCache(cache_folder() / "arrays", int(gigabytes * 1e9))
    cache.shrink()
    return cache
