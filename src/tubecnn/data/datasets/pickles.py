"""Reading the datasets' pickles without running code from them."""

import codecs
import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from tubecnn.data.limits import require_file
from tubecnn.errors import UserError

_PLAIN = {kind.__name__: kind for kind in (dict, list, tuple, set, frozenset, OrderedDict, defaultdict)}
# NumPy has moved these functions between releases; its own pickles say where they are now.
_NUMPY = {
    "ndarray": np.ndarray,
    "dtype": np.dtype,
    "_reconstruct": np.zeros(1).__reduce__()[0],
    "_frombuffer": np.zeros(1).__reduce_ex__(5)[0],
    "scalar": np.float32(0).__reduce__()[0],
}
ALLOWED: dict[str, dict[str, Any]] = {
    "numpy": _NUMPY,
    "_codecs": {"encode": codecs.encode},
    **dict.fromkeys(("builtins", "__builtin__", "collections"), _PLAIN),
}


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = ALLOWED.get(module.partition(".")[0], {})
        if name not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays and plain data are loaded")
        return allowed[name]


def read_pickle(path: Path) -> Any:
    """Arrays and plain containers, as Python 2 or 3 wrote them."""
    require_file(path, "a pickle of annotations")
    with path.open("rb") as file:
        try:
            return _PlainDataUnpickler(file, encoding="latin1").load()
        except Exception as error:  # a damaged pickle can raise anything
            raise UserError(f"Cannot load {path}: {error}. Download it again.") from error
