"""The folder of each job of a sweep."""

import hashlib
import re
from collections.abc import Sequence

from omegaconf import OmegaConf

from tubecnn.cli.run_folder import INCIDENTAL

NAME_LENGTH = 60


def job_name(overrides: Sequence[str]) -> str:
    """The same for the same settings, so that a sweep that has grown or been reordered finds its finished jobs."""
    pairs = [item.partition("=")[::2] for item in overrides if not item.lstrip("+~").startswith(INCIDENTAL)]
    digest = hashlib.sha256(repr(sorted(pairs)).encode()).hexdigest()[:8]
    words = [re.sub(r"[^\w.-]", "", f"{key.rpartition('.')[2]}-{value}", flags=re.ASCII) for key, value in pairs]
    while len("_".join(words)) > NAME_LENGTH:
        words.remove(max(words, key=len))
    return "_".join([*words, digest])


def register_job_names() -> None:
    OmegaConf.register_new_resolver("job_name", job_name, replace=True)
