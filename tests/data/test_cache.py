import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from tests.builders import REPOSITORY
from tubecnn.data.cache import ArrayCache, Recipe

WRITER = """
import os, sys, time
from pathlib import Path
import numpy as np
from tubecnn.data.cache import ArrayCache, Recipe

folder, mode = Path(sys.argv[1]), sys.argv[2]

def rows():
    print("made")
    for index in range(10):
        if mode == "die" and index == 5:
            os._exit(9)
        time.sleep(0.05)
        yield np.full(100, index)

assert ArrayCache(folder, 2500).open(Recipe("a", (10, 100), "uint8", rows))[:, 0].tolist() == list(range(10))
"""


def writer(folder, mode):
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / "src")}
    return subprocess.Popen([sys.executable, "-c", WRITER, folder, mode], stdout=subprocess.PIPE, env=environment)


def recipe(key, made, count=10):
    """1000 bytes."""

    def rows():
        made.append(key)
        yield from (np.arange(100) + index for index in range(count))

    return Recipe(key, (10, 100), "uint8", rows)


def stored_bytes(folder):
    return sum(path.stat().st_size for pattern in ("*.bin", "*.part") for path in folder.glob(pattern))


def test_an_entry_is_made_once_for_each_key(tmp_path):
    made = []
    for key in "abab":
        assert ArrayCache(tmp_path, 10_000).open(recipe(key, made))[3, 4] == 7
    assert made == ["a", "b"]


@pytest.mark.parametrize("budget", [0, 10_000])
def test_reads_are_the_same_with_and_without_room(tmp_path, budget):
    cache = ArrayCache(tmp_path, budget)
    assert cache.take(recipe("a", []), np.array([[7, 2], [2, 9]]), slice(1, 3)).tolist() == [
        [[8, 9], [3, 4]],
        [[3, 4], [10, 11]],
    ]
    assert [row[0] for row in cache.iterate(recipe("a", []))] == list(range(10))
    assert stored_bytes(tmp_path) <= budget


def test_the_least_recently_used_entry_leaves(tmp_path):
    cache, made = ArrayCache(tmp_path, 3500), []
    for key in "abcadacb":
        for path in tmp_path.glob("*.bin"):  # file times are coarser than this loop
            os.utime(path, (0, path.stat().st_mtime - 1))
        cache.open(recipe(key, made))
        assert stored_bytes(tmp_path) <= 3500
    assert made == ["a", "b", "c", "d", "b"]


def test_a_failed_or_truncated_entry_is_never_served(tmp_path):
    cache, made = ArrayCache(tmp_path, 10_000), []
    with pytest.raises(ValueError, match="shape"):
        cache.open(recipe("a", made, count=9))
    assert stored_bytes(tmp_path) == 0
    cache.open(recipe("a", made))
    os.truncate(next(tmp_path.glob("*.bin")), 500)
    assert cache.open(recipe("a", made))[9, 0] == 9
    assert len(made) == 3


def test_a_killed_writer_leaves_nothing_that_is_served_or_that_stays(tmp_path):
    assert writer(tmp_path, "die").wait() == 9
    assert len(list(tmp_path.glob("*.part"))) == 1
    cache, made = ArrayCache(tmp_path, 2500), []
    for key in "bc":
        cache.open(recipe(key, made))
    assert not list(tmp_path.glob("*.part"))
    assert cache.open(recipe("a", made))[9, 1] == 10


def test_jobs_at_once_make_an_entry_once(tmp_path):
    jobs = [writer(tmp_path, "live") for _ in range(3)]
    assert sorted(job.communicate()[0].strip() for job in jobs) == [b"", b"", b"made"]
    assert [job.returncode for job in jobs] == [0, 0, 0]


def test_a_lower_budget_shrinks_the_cache(tmp_path):
    for key in "abc":
        ArrayCache(tmp_path, 10_000).open(recipe(key, []))
    ArrayCache(tmp_path, 3000).shrink()
    assert stored_bytes(tmp_path) == 3000
    ArrayCache(tmp_path, 1500).shrink()
    assert stored_bytes(tmp_path) == 1000


def test_an_entry_can_be_made_from_another_whatever_locks_they_share(tmp_path, monkeypatch):
    monkeypatch.setattr("tubecnn.data.cache.LOCK_DIGITS", 1)
    cache = ArrayCache(tmp_path, 5500)
    for index in range(100):
        rows = partial(cache.iterate, recipe(f"inner {index}", []))
        assert cache.take(Recipe(f"outer {index}", (10, 100), "uint8", rows, derived=True), np.array([2]))[0, 1] == 3
        assert stored_bytes(tmp_path) <= 5500
