"""The report as one web page, with no script and nothing to fetch."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from string import Template

from ...batch.wording import counted
from .findings import Row, strength
from .markup import stain_colour, text
from .plot import spread_by_folder

_MOST_OPEN_ROWS = 500


def as_html(rows: Sequence[Row], *, method: str, normalized: bool) -> bytes:
    """Return the page: totals, the plot, flagged files, then every file by folder."""
    folders = defaultdict(list)
    for row in rows:
        folders[row.folder].append(row)
    statuses = Counter(row.status for row in rows)
    totals = {
        "Files": len(rows),
        "Folders": len(folders),
        "Outliers": sum(row.outlier for row in rows),
        "Blank": statuses["blank"],
        "Weak stain": statuses["missing_stain"],
        "Unreadable": statuses["unreadable"],
    }
    flagged = sorted((row for row in rows if row.flags), key=lambda row: not row.outlier)
    pictured = sum(bool(row.thumbnails) for row in rows)
    unpictured = len(rows) - statuses["unreadable"] - pictured
    template = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
    page = Template(template).substitute(
        method=text(method),
        totals="".join(f"<li>{label} <b>{n:,}</b></li>" for label, n in totals.items()),
        plot=spread_by_folder(rows),
        flagged=_section("Flagged", flagged, normalized, len(flagged)) if flagged else "None.",
        note=f"<p>Thumbnails are shown for {counted(pictured, 'file')}.</p>" if unpictured else "",
        folders="".join(
            _section(name, members, normalized, len(rows)) for name, members in folders.items()
        ),
    )
    return page.encode()


def _section(title: str, rows: Sequence[Row], normalized: bool, rows_in_all: int) -> str:
    pictures = ["Before", "After"] if normalized else ["Image"]
    head = "".join(f"<th>{name}</th>" for name in [*pictures, "File", "Stains", "Flags"])
    return (
        f"<details{' open' if rows_in_all <= _MOST_OPEN_ROWS else ''}>"
        f"<summary>{text(title)} <small>({len(rows):,})</small></summary>"
        f'<table class="files"><thead><tr>{head}</tr></thead><tbody>'
        + "".join(_row(row, len(pictures)) for row in rows)
        + "</tbody></table></details>"
    )


def _row(row: Row, picture_count: int) -> str:
    pictures = [
        f'<img alt="{label}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
        for label, jpeg in zip(("as scanned", "normalized"), row.thumbnails, strict=False)
    ] or [""] * picture_count
    flags = "".join(f'<div class="flag">{text(flag)}</div>' for flag in row.flags)
    cells = [*pictures, text(row.name), _stains(row), flags]
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>\n"


def _stains(row: Row) -> str:
    if (profile := row.profile) is None or row.status == "blank":
        return ""
    return "".join(
        f'<div><i style="background:{stain_colour(profile, index)}"></i>{text(name)} <small>'
        f"({', '.join(f'{value:.2f}' for value in profile.vectors[index])}), "
        f"strength {strength(profile, index):.2f}</small></div>"
        for index, name in enumerate(profile.names)
    )
