"""Reading the datasets' MATLAB files."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from tubecnn.errors import UserError
from tubecnn.structures import Array


def read_matlab(path: Path, names: Sequence[str]) -> list[Array]:
    """The named variables. MATLAB stores whole numbers in the smallest type that fits: cast before arithmetic."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        variables = loadmat(path)
        return [variables[name] for name in names]
    except KeyError as error:
        raise UserError(f"{path} is damaged: it has no variable {error}. Unpack its archive again.") from error
    except (MatReadError, OSError, ValueError, IndexError, TypeError, NotImplementedError, zlib.error) as error:
        raise UserError(f"{path} is damaged ({error}). Unpack its archive again.") from error
