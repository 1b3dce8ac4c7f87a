"""The report as one web page, with nothing to fetch."""

import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from string import Template

from ..batch.wording import counted
from .findings import Finding
from .markup import stain_colour, strength, text
from .plot import spread_by_folder
from .thumbnails import Thumbnails

_PICTURES = ("As scanned", "Normalized")


def as_html(findings: Sequence[Finding], thumbnails: Thumbnails, *, method: str) -> bytes:
    """Return the page: totals, the plot, and a table that starts with the flagged files."""
    kinds = Counter(flag.kind for finding in findings for flag in finding.flags)
    totals: dict[str, int] = {
        "files": len(findings),
        "folders": len({finding.folder for finding in findings}),
        "flagged": sum(bool(finding.flags) for finding in findings),
        **{str(kind): count for kind, count in kinds.most_common()},
    }
    pictures = _PICTURES[: max(map(len, thumbnails.values()), default=0)]
    is_sampled = len(thumbnails) < len(findings) - kinds["unreadable"]
    ordered = sorted(findings, key=lambda finding: -len(finding.flags))
    script = _resource("page.js")
    page = Template(_resource("page.html")).substitute(
        method=text(method),
        totals="".join(f"<li>{name.capitalize()} <b>{n:,}</b></li>" for name, n in totals.items()),
        plot=spread_by_folder(findings),
        note=f"Pictures are shown for {counted(len(thumbnails), 'file')}." if is_sampled else "",
        kinds="".join(f'<option value="{kind}">{kind.capitalize()}' for kind in sorted(kinds)),
        pictures="".join(f"<th>{title}" for title in pictures),
        rows="".join(_row(each, thumbnails.get(each.name, ()), pictures) for each in ordered),
        script=script,
        # The browser runs this script and no other.
        script_hash=f"sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
    )
    return page.encode()


def _resource(name: str) -> str:
    return resources.files().joinpath(name).read_text(encoding="utf-8")


def _row(finding: Finding, jpegs: Sequence[bytes], pictures: Sequence[str]) -> str:
    kinds = ["flagged" if finding.flags else "ordinary", *(flag.kind for flag in finding.flags)]
    images = [
        f'<td><img alt="{title}" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
        for title, jpeg in zip(pictures, jpegs, strict=False)
    ]
    flags = "".join(
        f'<div><b class="flag">{flag.kind}</b>: {text(flag.reason)}</div>' for flag in finding.flags
    )
    return (
        f'<tr data-kinds="{",".join(kinds)}">{"".join(images) or "<td>" * len(pictures)}'
        f'<td class="name">{text(finding.name)}'
        f'<td class="flags" data-value="{len(finding.flags)}">{flags}'
        f'<td class="stains">{_stains(finding)}'
        + _number(finding.colour_distance, "{:.1f}°")
        + _number(finding.relative_density, "{:.2f}")
        + _number(finding.foreign_share, "{:.1%}")
        + "</tr>\n"
    )


def _number(value: float | None, layout: str) -> str:
    if value is None:
        return "<td>"
    return f'<td class="number" data-value="{value:.4g}">{layout.format(value)}'


def _stains(finding: Finding) -> str:
    if (profile := finding.profile) is None or profile.status == "blank":
        return ""
    return "<br>".join(
        f'<i style="background:{stain_colour(profile, index)}"></i>{text(name)} '
        f"<small>({strength(profile, index):.2f})</small>"
        for index, name in enumerate(profile.names)
    )
