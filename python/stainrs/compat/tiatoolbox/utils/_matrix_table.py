"""A stain matrix as people type it, or as spreadsheets, NumPy and pandas save it."""

import csv
import math
import re

from ..._shared import Rows

_CHANNELS = {"r": 0, "g": 1, "b": 2, "red": 0, "green": 1, "blue": 2}
#: The headers of tables whose columns have no names.
_COLUMN_NUMBERS = ([0, 1, 2], [1, 2, 3])
_FRACTION = re.compile(r"(?<![\w.])[01]?[.,]\d+(?![.\d])")
_SUMMARY = re.compile(r"\b((sub)?totals?|sum)\b", re.IGNORECASE)
#: What rounding to two decimals can add up to.
_ROUNDING = 0.021
_TRANSPOSED = "line {} shows that the stains are columns, but each line must be a stain"


def parse_matrix(text: str) -> Rows:
    """Return each stain's red, green and blue, or raise a `ValueError` that names the line.

    Titles and a header may come before the stains, and a name before or after each one's numbers.
    A line with their sum or mean is passed over.
    """
    if "\0" in text:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
    rows: Rows = []
    order, has_index = [0, 1, 2], False
    for place, line in enumerate(text.splitlines(), 1):
        cells = _cells(line.strip(" []"))
        if not any(cells) or cells[0].startswith("# "):
            continue
        numbers = [number for number in map(_number, cells) if math.isfinite(number)]
        is_text = len(numbers) < 2 and not _FRACTION.search(line)
        if not rows and (is_text or numbers in _COLUMN_NUMBERS):
            if len(cells) > 2 and "eosin" in map(str.lower, cells[1:]):
                raise ValueError(_TRANSPOSED.format(place))
            channels = [channel for channel in map(_channel, cells) if channel is not None]
            order = channels if sorted(channels) == [0, 1, 2] else order
            has_index = not cells[0]
        elif cells[0].lower() in _CHANNELS:
            raise ValueError(_TRANSPOSED.format(place))
        elif len(numbers) == 3 + (has_index and math.isfinite(_number(cells[0]))):
            row = [numbers[-3:][order.index(channel)] for channel in range(3)]
            if _sums_up(row, rows):
                continue
            if len(rows) > 1 and _SUMMARY.search(line):
                raise ValueError(f"line {place} is a summary, and no stain; delete {line!r}")
            rows.append(row)
        else:
            raise ValueError(f"line {place} must hold a stain's red, green and blue, not {line!r}")
    if not rows:
        raise ValueError("no line holds a stain's red, green and blue")
    return rows


def _sums_up(row: list[float], above: Rows) -> bool:
    """Tell a sum or mean in any language: a mixture of the other stains cannot be a stain."""
    sums = [sum(channel) for channel in zip(*above, strict=True)]
    return len(above) > 1 and any(
        all(abs(value - total / count) < _ROUNDING for value, total in zip(row, sums, strict=True))
        for count in (1, len(above))
    )


def _cells(line: str) -> list[str]:
    """Split a line by the delimiter that yields the most numbers, as commas may be decimal."""
    # Excel quotes a whole line that was typed into one cell.
    line = line.strip('"') if line.count('"') == 2 and line[0] == line[-1] == '"' else line
    ways = [
        [cell.strip().strip("'") for cell in cells]
        for mark in ";\t|, "
        for cells in csv.reader([line], delimiter=mark, skipinitialspace=True)
        if mark in line
    ]

    def merit(cells: list[str]) -> tuple[bool, int]:
        count = sum(math.isfinite(_number(cell)) for cell in cells)
        return count == 3, count

    return max(ways, key=merit, default=[line])


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _channel(cell: str) -> int | None:
    words = re.findall("[a-z]+", cell.lower())
    return next((_CHANNELS[word] for word in words if word in _CHANNELS), None)
