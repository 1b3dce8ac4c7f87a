"""The report as CSV."""

from collections.abc import Sequence

from ..batch.tables import Cell, as_csv
from .findings import Finding

_CHANNELS = ("red", "green", "blue")
_LEADING = ("file", "folder", "status", "outlier", "flags", *(f"white_{c}" for c in _CHANNELS))
_PER_STAIN = ("name", *_CHANNELS, "strength", "degrees_from_median")
_TRAITS = ("colour_distance", "relative_density", "foreign_share")


def as_table(findings: Sequence[Finding]) -> bytes:
    """Return one line for each finding, and a group of columns for each stain."""
    stain_count = max((each.profile.n_stains for each in findings if each.profile), default=0)
    header = [*_LEADING]
    header += [f"stain{i + 1}_{column}" for i in range(stain_count) for column in _PER_STAIN]
    rows = []
    for finding in findings:
        cells = _cells(finding)
        cells += [None] * (len(header) - len(cells))
        rows.append(cells + [getattr(finding, trait) for trait in _TRAITS])
    return as_csv([*header, *_TRAITS], rows)


def _cells(finding: Finding) -> list[Cell]:
    cells: list[Cell] = [finding.name, finding.folder, finding.status]
    cells += [str(finding.outlier).lower(), "; ".join(map(str, finding.flags))]
    profile = finding.profile
    if profile is None or profile.strength is None or profile.status == "blank":
        return cells
    cells += profile.white.tolist()
    stains = zip(profile.names, profile.vectors.tolist(), profile.strength.tolist(), strict=True)
    for name, vector, strength in stains:
        cells += [name, *vector, strength, finding.degrees_from_median.get(name)]
    return cells
