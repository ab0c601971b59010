import math

import pytest

from tests.builders import record
from tubecnn.errors import UserError
from tubecnn.inference.answers import with_label


def test_a_label_needs_a_finite_score():
    assert with_label(record(), {"run": -0.5, "sit": -1}).score == -0.5
    with pytest.raises(UserError, match="scores video as nan"):
        with_label(record(), {"run": math.nan})
