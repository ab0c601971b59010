"""Reading a JSON file against a schema."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tubecnn.errors import UserError

Schema = TypeVar("Schema", bound=BaseModel)

MAX_BYTES = 2 * 10**9


def read_json(path: Path, schema: type[Schema], what: str) -> Schema:
    """``what`` names the expected format in errors."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}; expected {what}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**9} GB.")
    try:
        return schema.model_validate_json(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in problem["loc"]).lstrip(".")
        raise UserError(f"{path} is not {what}: {place or 'the top level'}: {problem['msg']}.") from None
