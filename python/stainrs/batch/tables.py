"""CSV that spreadsheets open as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from .wording import printable

type Cell = str | int | float | None

#: Control codes, and what stands for the bytes of a name that is not valid Unicode.
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Return the table's file. Text stays text, floats keep six digits, and None is empty."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_shown, cells) for cells in (header, *rows))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _shown(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return f"{cell:.6g}"
    if isinstance(cell, str):
        cell = _UNWRITABLE.sub(lambda match: printable(match[0]), cell)
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
    return cell
