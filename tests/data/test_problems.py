from tubecnn.data.problems import list_problems
from tubecnn.structures import Problem


def test_a_name_cannot_steer_the_terminal():
    assert list_problems([Problem("x\x1b[2J", "kind", "a\rb")], 1) == "  kind: 1\n    x [2J: a b"
