"""The rows of the table: as values, as CSV, and as kept for a later run."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ...measurement import Assay, Measurement
from ..tables import Cell, as_csv

_ALWAYS = ("tissue_pixels", "tissue_mm2", "mean_density", "positive_share")
_GRADED = ("weak_share", "moderate_share", "strong_share", "h_score")
_OF_REGIONS = ("region", "classification", "region_id")


@dataclass(frozen=True, kw_only=True)
class Row(Measurement):
    """The `stainrs.Measurement` of a file or a region.

    Attributes
    ----------
    file
        The input's name, from the folder that was given.
    region, classification, region_id
        As in QuPath. A region without a name has its number in its file.
    """

    file: str
    region: str | None = None
    classification: str | None = None
    region_id: str | None = None


class Measured(NamedTuple):
    """An input's rows, and what is wrong with each of its regions that has none."""

    rows: list[Row]
    problems: list[str]


def as_table(rows: Sequence[Row], assay: Assay, *, has_regions: bool) -> bytes:
    """Return the CSV file."""
    names = ["file", *_OF_REGIONS * has_regions, *_ALWAYS, *_GRADED * (len(assay.thresholds) > 1)]
    settings = [assay.stain, " ".join(f"{each:g}" for each in assay.thresholds)]

    def cells(row: Row) -> list[Cell]:
        return [*(getattr(row, name) for name in names), "; ".join(row.flags), *settings]

    return as_csv([*names, "flags", "stain", "threshold"], map(cells, rows))


class Journal:
    """Finished inputs by a fingerprint of all that their rows depend on, a line for each."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        self.finished: dict[str, Measured] = {}
        self._path = path
        self._file: TextIO | None = None
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError, KeyError):  # a last line may be torn
                key, rows, problems = json.loads(line)
                if key in wanted:
                    self.finished[key] = Measured(list(map(_row, rows)), problems)

    def add(self, key: str, measured: Measured) -> None:
        """Record an input. The first one drops what other runs left and this one cannot use."""
        self.finished[key] = measured
        if self._file is None:
            self._file = self._path.open("w", encoding="ascii")
            unwritten = self.finished
        else:
            unwritten = {key: measured}
        for name, (rows, problems) in unwritten.items():
            self._file.write(json.dumps([name, list(map(asdict, rows)), problems]) + "\n")
        self._file.flush()

    def close(self) -> None:
        """Close the file."""
        if self._file is not None:
            with suppress(OSError):  # a full disk has been reported
                self._file.close()


def _row(fields: dict[str, Any]) -> Row:
    fields["flags"] = tuple(fields["flags"])
    return Row(**fields)
