"""Telling a user what the checks found."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from tubecnn.data.checks import MISSING_MEDIA
from tubecnn.errors import UserError, printable
from tubecnn.structures import Annotations, Problem

log = logging.getLogger(__name__)


def list_problems(problems: Iterable[Problem], examples: int) -> str:
    """Each kind with its count and its first few ``examples``."""
    kinds: dict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    lines = []
    for kind, found in kinds.items():
        lines += [f"  {kind}: {len(found)}", *(f"    {each.video}: {each.detail}" for each in found[:examples])]
        lines += [f"    and {len(found) - examples} more"] if found[examples:] else []
    return "\n".join(map(printable, lines))


def advice(annotations: Annotations) -> str:
    """What to do about missing media, if there is any."""
    missing = {problem.video for problem in annotations.problems if problem.kind == MISSING_MEDIA}
    if not missing:
        return ""
    lacking = set().union(*(video.classes for video in annotations.videos if video.id in missing))
    whole = [name for name in annotations.classes if name not in lacking]
    text = f"\n{annotations.layout or 'A path is relative to the file that names it.'}"
    if whole and lacking and annotations.layout:
        text += f"\nTo use the classes whose videos are all there, add dataset.classes=[{','.join(whole)}]."
    return text


def require_sound(annotations: Annotations, what: str = "The dataset") -> Annotations:
    """Refuse a checked dataset that has errors, and log its repairs."""
    if errors := [problem for problem in annotations.problems if problem.error]:
        count = f"{len(errors)} errors, which `tubecnn check` lists in full" if errors[1:] else "an error"
        raise UserError(f"{what} has {count}:\n{list_problems(errors, 3)}{advice(annotations)}")
    if annotations.problems:
        log.warning("%s has flaws that were dealt with:\n%s", what, list_problems(annotations.problems, 1))
    return annotations
