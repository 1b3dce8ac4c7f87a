"""The spread of each stain's hue and strength, one strip of dots for each folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .findings import Finding
from .markup import stain_colour, strength, text

_MOST_STRIPS = 50
_MOST_DOTS = 1000  # of a column; a fifth as many outliers are drawn besides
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


def spread_by_folder(findings: Sequence[Finding]) -> str:
    """Return the plot as a table of inline SVG strips."""
    peers = [
        (finding, finding.profile)
        for finding in findings
        if finding.profile and len(finding.degrees_from_median) == finding.profile.n_stains
    ]
    if not peers:
        return "<p>No image has enough of each stain to plot.</p>"
    columns = []
    for index, stain in enumerate(peers[0][1].names):
        colours = [stain_colour(profile, index) for _, profile in peers]
        hues = _hues(np.array([profile.vectors[index] for _, profile in peers]))
        strengths = np.array([strength(profile, index) for _, profile in peers])
        low, high = 10 * np.floor(hues.min() / 10), 10 * np.floor(hues.max() / 10) + 10
        columns.append(_Column(f"{stain} hue", hues, colours, low, high))
        top = np.floor(strengths.max()) + 1
        columns.append(_Column(f"{stain} strength", strengths, colours, 0, top))
    plotted = [finding for finding, _ in peers]
    members = _by_folder(plotted)
    most_dots = max(_MOST_DOTS // len(members), 1)
    lines = [
        f"<tr><th>{text(folder)} <small>({len(numbers):,})</small></th>"
        + "".join(f"<td>{_strip(column, numbers, plotted, most_dots)}</td>" for column in columns)
        + "</tr>"
        for folder, numbers in members.items()
    ]
    head = "".join(f"<th>{text(column.title)}{_axis(column)}</th>" for column in columns)
    return (
        f'<table class="plot"><thead><tr><th>Folder</th>{head}</tr></thead>'
        f"<tbody>{''.join(lines)}</tbody></table>"
    )


def _by_folder(findings: Sequence[Finding]) -> dict[str, list[int]]:
    """Group by folder; if those are too many, by the folders above them."""
    paths = [finding.folder.split("/") for finding in findings]
    levels = max(map(len, paths))
    while len({tuple(path[:levels]) for path in paths}) > _MOST_STRIPS:
        levels -= 1
    members = defaultdict(list)
    for number, path in enumerate(paths):
        members["/".join(path[:levels]) or "All folders"].append(number)
    return members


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


def _strip(column: _Column, numbers: list[int], findings: Sequence[Finding], most: int) -> str:
    step = -(-len(numbers) // most)
    shown = [n for n in numbers[::step] if not findings[n].outlier]
    shown += [n for n in numbers if findings[n].outlier][: -(-most // 5)]
    dots = "".join(
        f'<circle cx="{column.position(column.values[n])}" r="4" fill="{column.colours[n]}" '
        f'cy="{7 + 20 * (n * _GOLDEN_RATIO % 1):.0f}" class="{"outlier" * findings[n].outlier}">'
        f"<title>{text(findings[n].name)}: {column.values[n]:.3g}</title></circle>"
        for n in shown
    )
    median = column.position(float(np.median(column.values[numbers])))
    return f'<svg>{dots}<line x1="{median}" x2="{median}" y1="1" y2="33"/></svg>'
