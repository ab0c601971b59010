"""From sections of the composed config to checked objects."""

from typing import Any, TypeVar, cast

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, ValidationError

from tubecnn.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
Config = dict[str, Any]


def resolved(composed: DictConfig) -> Config:
    if missing := sorted(OmegaConf.missing_keys(composed)):
        raise UserError(f"Add {' and '.join(f'{key}=...' for key in missing)}; --help lists the settings.")
    return cast(Config, OmegaConf.to_container(composed, resolve=True))


def parse(model: type[Model], config: Config, section: str = "") -> Model:
    """Check ``config[section]``, or with no section the top-level keys that ``model`` has."""
    values = config[section] if section else {name: config[name] for name in model.model_fields}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise _invalid(error, section) from None


def build(values: Config, section: str) -> Any:
    """Call a section's ``_target_``."""
    try:
        return instantiate(values, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, ValidationError):
            raise _invalid(cause, section) from None
        if isinstance(cause, UserError | OSError):
            raise cause from None
        raise


def entries_of(config: Config, group: str) -> list[tuple[str, Config]]:
    """A group's entries, less those set to null."""
    return [(name, values) for name, values in (config.get(group) or {}).items() if values]


def names_in(value: object, key: str) -> list[str]:
    """A list of names, where one may stand alone and a name may look like a number."""
    if value in ([], None) or isinstance(value, dict):
        raise UserError(f"{key} must list at least one name, as in {key}=[first,second].")
    return [str(name) for name in (value if isinstance(value, list) else [value])]


def flatten(config: Config, prefix: str = "") -> dict[str, Any]:
    """Each setting by its key on the command line."""
    flat = {}
    for key, value in config.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat


def _invalid(error: ValidationError, section: str) -> UserError:
    """Name each refused value by its key on the command line."""
    lines = []
    for problem in error.errors():
        key = ".".join(filter(None, [section, *map(str, problem["loc"])]))
        value = "" if isinstance(problem["input"], dict) else f"={problem['input']!r}"
        lines.append(f"Bad setting {key}{value}".rstrip() + f": {problem['msg'].removeprefix('Value error, ')}.")
    return UserError("\n".join(lines))
