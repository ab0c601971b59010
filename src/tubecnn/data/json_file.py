"""Reading a JSON file against a schema."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tubecnn.data.text_file import read_text
from tubecnn.errors import UserError

Schema = TypeVar("Schema", bound=BaseModel)


def read_json(path: Path, schema: type[Schema], what: str) -> Schema:
    """``what`` names the expected format in errors."""
    try:
        return schema.model_validate_json(read_text(path, what))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"]).lstrip(".")
        raise UserError(f"{path} is not {what}: {place or 'the top level'}: {problem['msg']}.") from None
