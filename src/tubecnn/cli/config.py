"""From sections of the composed config to checked objects."""

from typing import Any, TypeVar

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from pydantic import BaseModel, ValidationError

from tubecnn.cli.messages import invalid_settings
from tubecnn.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
Config = dict[str, Any]


def parse(model: type[Model], config: Config, section: str = "") -> Model:
    """Check ``config[section]``, or with no section the top-level keys that ``model`` has."""
    values = config[section] if section else {name: config[name] for name in model.model_fields}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_settings(error, section) from None


def build(values: Config, section: str) -> Any:
    """Call a section's ``_target_``."""
    try:
        return instantiate(values, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, ValidationError):
            raise invalid_settings(cause, section) from None
        if isinstance(cause, UserError | OSError):
            raise cause from None
        raise
