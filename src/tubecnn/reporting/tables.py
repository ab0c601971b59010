"""Tables for a terminal and for Markdown."""

import re
from collections.abc import Sequence

from tubecnn.errors import printable

Rows = Sequence[Sequence[object]]


def terminal_table(header: Sequence[str], rows: Rows) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    def line(row: Sequence[object]) -> str:
        cells = (re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(str(cell))) for cell in row)
        return f"| {' | '.join(cells)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)]) + "\n"
