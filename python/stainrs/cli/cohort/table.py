"""The report as CSV."""

import csv
import io
from collections.abc import Sequence

from ...batch.wording import printable
from .findings import Row, strength

_CHANNELS = ("red", "green", "blue")
_LEADING = ("file", "folder", "status", "outlier", "flags", *(f"white_{c}" for c in _CHANNELS))
#: Tells an earlier report from a table of the user's.
HEADER_START = ",".join(_LEADING)
_PER_STAIN = ("name", *_CHANNELS, "strength", "degrees_from_median")
_ENCODING = "utf-8-sig"  # without the mark, Excel garbles accents


def as_csv(rows: Sequence[Row]) -> bytes:
    """Return one line for each row, and a group of columns for each stain."""
    stain_count = max((len(row.profile.names) for row in rows if row.profile), default=0)
    header = [*_LEADING]
    header += [f"stain{i + 1}_{column}" for i in range(stain_count) for column in _PER_STAIN]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    for row in rows:
        cells = _cells(row)
        writer.writerow(cells + [""] * (len(header) - len(cells)))
    return text.getvalue().encode(_ENCODING)


def _cells(row: Row) -> list[str]:
    cells = [_text(row.name), _text(row.folder), row.status, str(row.outlier).lower()]
    cells.append(_text("; ".join(row.flags)))
    if row.profile is None or row.status == "blank":
        return cells
    cells += [f"{value:.4f}" for value in row.profile.white]
    for index, name in enumerate(row.profile.names):
        degrees = row.degrees_from_median.get(name)
        numbers = (*row.profile.vectors[index], strength(row.profile, index))
        cells += [_text(name), *(f"{value:.4f}" for value in numbers)]
        cells.append("" if degrees is None else f"{degrees:.2f}")
    return cells


def _text(value: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    value = printable(value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
