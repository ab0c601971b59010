"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from tubecnn.data.limits import MAX_BOXES, MAX_VIDEOS, refuse_over
from tubecnn.data.text_file import read_text
from tubecnn.errors import UserError
from tubecnn.files import write_atomically

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
FORMULA = re.compile(r"'*[=+\-@\t\r]")  # a spreadsheet would run a cell that starts so


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number, and its cells in the order of the names; those of an absent column are empty.

    The header is the first row with all the ``required`` names, under any separator, in any case and order.
    """
    text = read_text(path, f"a table with the columns {','.join(required)}")
    refuse_over(MAX_BOXES + MAX_VIDEOS, text.count("\n"), "lines", path)
    separator, skipped, header = _find_header(path, text, required)
    names = [*required, *optional]
    if twice := [name for name in names if header.count(name) > 1]:
        raise UserError(f"{path}, row {skipped}: the column {twice[0]} occurs twice.")
    columns = [header.index(name) if name in header else None for name in names]
    width = max(index for index, name in enumerate(header) if name) + 1
    for line, row in islice(_rows(path, text, separator), skipped, None):
        if any("\n" in cell and cell.count(separator) >= len(required) - 1 for cell in row):
            raise UserError(f"{path}, line {line}: a double quote is not closed, and its cell swallows the next rows.")
        if len(row) > width and "".join(row[width:]).strip():
            raise UserError(
                f"{path}, line {line}: it has more cells than the header. Put a cell that holds {separator!r} in "
                "double quotes."
            )
        row += [""] * (width - len(row))
        cells = ["" if index is None else row[index].strip() for index in columns]
        if any(cells) and _simplified(cells[0]) + _simplified(cells[1]) != names[0] + names[1]:  # a repeated header
            yield line, cells


def as_text(cell: str) -> str:
    """Undo ``write_table``'s quoting."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV. Text that looks like a formula gets an apostrophe in front, which keeps it text."""
    with write_atomically(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        for table in ([header], rows):
            writer.writerows([f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in row] for row in table)
        text.detach()


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, how many rows end with the header, and its names."""
    top = "".join(islice(io.StringIO(text), HEADER_WITHIN))
    rows = [
        (separator, number, [_simplified(cell) for cell in row])
        for separator in SEPARATORS
        for number, (_, row) in enumerate(_rows(path, top, separator), start=1)
    ]
    best = max(rows, key=lambda row: len(set(required) & set(row[2])), default=("", 0, [""]))
    if missing := [name for name in required if name not in best[2]]:
        cause = "it has no header" if len(missing) == len(required) else f"its header lacks {', '.join(missing)}"
        raise UserError(f"{path}, line {best[1] or 1}: {cause}. It needs the columns {','.join(required)}.")
    return best


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1  # on which the row starts
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}. Look for a double quote that is not closed.") from None


def _simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
