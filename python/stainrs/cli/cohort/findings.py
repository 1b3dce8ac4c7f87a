"""Compare each profile with the rest of its cohort."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ... import StainProfile

# An outlier is unusual for its cohort, and also far enough from the median to be seen.
FEWEST_TO_COMPARE = 5
ROBUST_DEVIATIONS = 3.5
LEAST_DEGREES = 5.0
LEAST_STRENGTH_RATIO = 1.5
_DEVIATIONS_PER_MAD = 1.4826


@dataclass
class Row:
    """One image or slide. An unreadable one has no profile."""

    name: str
    folder: str
    profile: StainProfile | None
    flags: list[str] = field(default_factory=list)
    degrees_from_median: dict[str, float] = field(default_factory=dict)
    outlier: bool = False
    thumbnails: tuple[bytes, ...] = ()

    @property
    def status(self) -> str:
        """The profile's status, or "unreadable"."""
        return "unreadable" if self.profile is None else self.profile.status


def usual_stains(rows: Sequence[Row]) -> tuple[str, ...]:
    """Return the commonest set of stain names."""
    names = Counter(row.profile.names for row in rows if row.profile and row.status == "ok")
    return names.most_common(1)[0][0] if names else ()


def comparable(rows: Sequence[Row], stains: tuple[str, ...]) -> list[tuple[Row, StainProfile]]:
    """Return the rows in which just these stains were all measured."""
    return [
        (row, row.profile)
        for row in rows
        if row.profile and row.status == "ok" and row.profile.names == stains
    ]


def flag(rows: Sequence[Row]) -> None:
    """Note in each row what sets it apart."""
    stains = usual_stains(rows)
    for row in rows:
        if row.status == "blank":
            row.flags.append("blank")
        elif row.profile:
            row.flags += [f"{name} is too weak to measure" for name in row.profile.missing]
            if stains and row.profile.names != stains:
                _mark(row, f"other stains: {', '.join(row.profile.names)}")
    peers = comparable(rows, stains)
    for index, stain in enumerate(stains):
        degrees = _degrees_from_median(np.array([each.vectors[index] for _, each in peers]))
        strengths = np.log([max(strength(each, index), 1e-3) for _, each in peers])
        shifts = strengths - np.median(strengths)
        colour_limit = max(np.median(degrees) + _spread(degrees), LEAST_DEGREES)
        strength_limit = max(_spread(shifts), np.log(LEAST_STRENGTH_RATIO))
        for (row, _), angle, shift in zip(peers, degrees, shifts, strict=True):
            row.degrees_from_median[stain] = float(angle)
            if angle > colour_limit:
                _mark(row, f"{stain} colour is {angle:.0f}° from the median")
            if abs(shift) > strength_limit:
                _mark(row, f"{stain} is {np.exp(shift):.2g} times as strong as the median")


def strength(profile: StainProfile, index: int) -> float:
    """Return one stain's strength, or 0 if it was not measured."""
    return 0.0 if profile.strength is None else float(profile.strength[index])


def _mark(row: Row, reason: str) -> None:
    row.outlier = True
    row.flags.append(reason)


def _degrees_from_median(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    median = np.median(vectors, axis=0)
    sines = np.linalg.norm(np.cross(vectors, median), axis=1)
    return np.asarray(np.degrees(np.arctan2(sines, vectors @ median)))


def _spread(values: NDArray[np.float64]) -> float:
    if len(values) < FEWEST_TO_COMPARE:
        return np.inf
    deviation = np.median(np.abs(values - np.median(values)))
    return float(ROBUST_DEVIATIONS * _DEVIATIONS_PER_MAD * deviation)
