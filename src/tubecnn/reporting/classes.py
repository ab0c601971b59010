"""Each class's figures."""

from collections import defaultdict
from collections.abc import Mapping


def class_columns(scores: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """``test/class_METRIC/CLASS``, by metric and class."""
    columns: dict[str, dict[str, float]] = defaultdict(dict)
    for key, value in scores.items():
        if key.startswith("test/class_"):
            metric, _, name = key.removeprefix("test/class_").partition("/")
            columns[metric][name] = value
    return dict(columns)
