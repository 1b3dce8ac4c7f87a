"""The spread of each stain's hue and strength, one strip of dots for each folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .findings import Row, comparable, strength, usual_stains
from .markup import stain_colour, text

_MOST_DOTS = 300  # of a strip; outliers are drawn besides
_GOLDEN_RATIO = 0.618034


@dataclass(frozen=True)
class _Column:
    title: str
    values: NDArray[np.float64]
    colours: list[str]
    low: float
    high: float

    def position(self, value: float) -> str:
        return f"{4 + 92 * (value - self.low) / (self.high - self.low):.1f}%"


def spread_by_folder(rows: Sequence[Row]) -> str:
    """Return the plot as a table of inline SVG strips."""
    stains = usual_stains(rows)
    peers = comparable(rows, stains)
    if not peers:
        return "<p>No image has enough of each stain to plot.</p>"
    columns = []
    for index, stain in enumerate(stains):
        colours = [stain_colour(profile, index) for _, profile in peers]
        hues = _hues(np.array([profile.vectors[index] for _, profile in peers]))
        strengths = np.array([strength(profile, index) for _, profile in peers])
        low, high = 10 * np.floor(hues.min() / 10), 10 * np.floor(hues.max() / 10) + 10
        columns.append(_Column(f"{stain} hue", hues, colours, low, high))
        top = np.floor(strengths.max()) + 1
        columns.append(_Column(f"{stain} strength", strengths, colours, 0, top))
    members = defaultdict(list)
    for number, (row, _) in enumerate(peers):
        members[row.folder].append(number)
    plotted = [row for row, _ in peers]
    lines = [
        f"<tr><th>{text(folder)} <small>({len(numbers):,})</small></th>"
        + "".join(f"<td>{_strip(column, numbers, plotted)}</td>" for column in columns)
        + "</tr>"
        for folder, numbers in members.items()
    ]
    head = "".join(f"<th>{text(column.title)}{_axis(column)}</th>" for column in columns)
    return (
        f'<table class="plot"><thead><tr><th>Folder</th>{head}</tr></thead>'
        f"<tbody>{''.join(lines)}</tbody></table>"
    )


def _hues(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the hue of the light let through (240° is blue), unbroken around the first's."""
    red, green, blue = -vectors.T
    hues = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue)) % 360
    return np.asarray((hues - hues[0] + 180) % 360 - 180 + hues[0])


def _axis(column: _Column) -> str:
    ticks = {"start": column.low, "middle": (column.low + column.high) / 2, "end": column.high}
    labels = "".join(
        f'<text x="{column.position(value)}" y="12" text-anchor="{anchor}">{value:g}</text>'
        for anchor, value in ticks.items()
    )
    return f'<svg class="axis">{labels}</svg>'


def _strip(column: _Column, numbers: list[int], rows: Sequence[Row]) -> str:
    step = -(-len(numbers) // _MOST_DOTS)
    shown = [n for n in numbers[::step] if not rows[n].outlier]
    shown += [n for n in numbers if rows[n].outlier][:_MOST_DOTS]
    dots = "".join(
        f'<circle cx="{column.position(column.values[n])}" r="4" fill="{column.colours[n]}" '
        f'cy="{7 + 20 * (n * _GOLDEN_RATIO % 1):.0f}" class="{"outlier" * rows[n].outlier}">'
        f"<title>{text(rows[n].name)}: {column.values[n]:.3g}</title></circle>"
        for n in shown
    )
    median = column.position(float(np.median(column.values[numbers])))
    return f'<svg>{dots}<line x1="{median}" x2="{median}" y1="1" y2="33"/></svg>'
