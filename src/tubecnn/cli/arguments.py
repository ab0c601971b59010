"""The command line as typed, made fit for Hydra's grammar."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

PATHS = {
    "checkpoint", "dataset.boxes", "dataset.root", "encoder.name", "encoder.weights", "init", "input", "joints",
    "model.joints", "output", "predictions", "resume", "runs", "train_dataset.root", "truth",
}  # fmt: skip


def for_hydra(arguments: Sequence[str]) -> list[str]:
    sweeps = bool({"-m", "--multirun"} & set(arguments))
    result = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        result.append(f"{key}={_literal(value, sweeps)}" if equals and key in PATHS else argument)
        if key == "resume" and value != "null":
            result.append("output=${resume}")  # a resumed run writes where it did before
    return result


def _literal(value: str, sweeps: bool) -> str:
    """Hydra refuses a bare path with brackets, commas or accents, and reads one like 2024 as a number."""
    if value.startswith("~/"):
        value = str(Path(value).expanduser())
    grammar = value in ("", "null") or value[0] in "'\"[" or "${" in value or (sweeps and "," in value)
    if grammar and not (value and Path(value).exists()):
        return value
    return QuotedString(value.replace("${", r"\${"), Quote.single).with_quotes()
