"""From the ``dataset`` and ``train_dataset`` sections to annotations."""

from tubecnn.cli.config import Config, build, names_in
from tubecnn.data.selection import select_classes, train_on_another
from tubecnn.structures import Annotations


def read_dataset(config: Config) -> Annotations:
    values = dict(config["dataset"])
    classes = class_names(values.pop("classes"))
    if values.get("gaps") is None:  # `evaluate` has it for every dataset
        values.pop("gaps", None)
    return select_classes(build(values, "dataset"), classes)


def read_for_training(config: Config) -> Annotations:
    annotations, other = read_dataset(config), config.get("train_dataset")
    return train_on_another(build(other, "train_dataset"), annotations) if other else annotations


def class_names(value: object) -> list[str] | None:
    return None if value is None else names_in(value, "dataset.classes")
