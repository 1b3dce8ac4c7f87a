"""Compare each input with the rest of its cohort.

An input has three traits, each a distance from the cohort: the colours that turn its pale tissue
into its dark tissue, how dense it is, and how much of it the stains cannot make. A trait
is flagged when it is large enough to see, and well beyond what is usual in this cohort.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..batch.inputs import Input
from ..errors import StainError
from ..images.density import rgb_to_od
from ..profile import StainProfile
from ..separation import separate
from .appearance import Appearance

type Kind = Literal[
    "other staining", "foreign colour", "faded", "dark", "weak stain", "blank", "unreadable"
]

_FEWEST_TO_COMPARE = 5
#: An input is ordinary if this share of the cohort is like it, so each large site sets a norm.
_PEERS = 0.2
_MOST_REFERENCES = 500
#: The share of a shade that is added to the step up to it, which in flat tissue is only noise.
_OWN_COLOUR = 0.02
#: A flag needs this many times the cohort's lower quartile, which outliers do not move.
_BEYOND_USUAL = 1.5
# The least that is flagged, however uniform the cohort.
_LEAST_DEGREES = 7.25
_LEAST_DENSITY_RATIO = 1.75
_LEAST_FOREIGN_SHARE = 0.02
# What the stains may leave unexplained of a colour: noise, and a share of its density.
_NOISE_DENSITY = 0.2
_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Flag:
    """One reason to look at an input.

    Attributes
    ----------
    kind
        ``"other staining"``, ``"foreign colour"``, ``"faded"``, ``"dark"``, ``"weak stain"``,
        ``"blank"`` or ``"unreadable"``.
    reason
        The evidence, in words.
    """

    kind: Kind
    reason: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.reason}"


@dataclass(frozen=True)
class Finding:
    """What was found of one image or slide. A measure is None where it could not be taken.

    Attributes
    ----------
    path, name, folder
        Where the file is, and its name and folder within the cohort.
    profile
        Its stains, or None if it could not be read.
    flags
        Empty for an ordinary input.
    colour_distance
        In degrees, how far its staining is from that of the nearest fifth of the cohort.
    relative_density
        The density of its darker tissue, over the cohort's median.
    foreign_share
        The share of all but its glass that the cohort's stains cannot make.
    degrees_from_median
        By name, the angle of each stain to the cohort's median vector.
    """

    path: Path
    name: str
    folder: str
    profile: StainProfile | None
    flags: tuple[Flag, ...] = ()
    colour_distance: float | None = None
    relative_density: float | None = None
    foreign_share: float | None = None
    degrees_from_median: dict[str, float] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """The profile's status, or ``"unreadable"``."""
        return "unreadable" if self.profile is None else self.profile.status

    @property
    def outlier(self) -> bool:
        """Whether it is flagged for being unlike the cohort, and not only for its own state."""
        return any(flag.kind not in {"weak stain", "blank", "unreadable"} for flag in self.flags)


@dataclass(frozen=True)
class _Trait:
    """Each input's value, by name, and the inputs that are too far from the cohort."""

    values: dict[str, float] = field(default_factory=dict)
    unusual: frozenset[str] = frozenset()


def compare(
    inputs: Sequence[Input],
    appearances: Mapping[str, Appearance],
    failures: Mapping[Path, StainError],
) -> list[Finding]:
    """Return a finding for each input, which has either an appearance by name, or a failure."""
    usual = _usual_stains([each.profile for each in appearances.values()])
    shades = {name: each.shades for name, each in appearances.items() if each.shades is not None}
    colour, density = _colour(shades), _density(shades)
    foreign = _foreign(appearances, usual)

    def flags(name: str, profile: StainProfile) -> Iterator[Flag]:
        if profile.status == "blank":
            yield Flag("blank", "too little tissue to estimate")
        else:
            if usual is not None and profile.names != usual.names:
                yield Flag("other staining", f"it looks like {' and '.join(profile.names)}")
            elif name in colour.unusual:
                yield Flag("other staining", f"{colour.values[name]:.0f}° from the cohort's")
            if profile.missing:
                yield Flag("weak stain", f"too little {' or '.join(profile.missing)} to measure")
        if name in density.unusual:
            ratio = density.values[name]
            yield Flag("faded" if ratio < 1 else "dark", f"{ratio:.2g} times the median density")
        if name in foreign.unusual:
            yield Flag("foreign colour", f"{foreign.values[name]:.0%} is pen, pigment or other dye")

    def finding(item: Input) -> Finding:
        if item.name not in appearances:
            # The page may be passed on, so it names no folder outside the cohort.
            reason = str(failures[item.path]).replace(str(item.path), item.path.name)
            return Finding(item.path, item.name, item.folder, None, (Flag("unreadable", reason),))
        profile = appearances[item.name].profile
        return Finding(
            item.path,
            item.name,
            item.folder,
            profile,
            tuple(flags(item.name, profile)),
            colour.values.get(item.name),
            density.values.get(item.name),
            foreign.values.get(item.name),
            _degrees_between(profile, usual),
        )

    return list(map(finding, inputs))


def _usual_stains(profiles: Sequence[StainProfile]) -> StainProfile | None:
    """Return the commonest stains, with their median vectors."""
    stained = [profile for profile in profiles if profile.status != "blank"]
    if not stained:
        return None
    [(names, _)] = Counter(profile.names for profile in stained).most_common(1)
    vectors = [profile.vectors for profile in stained if profile.names == names]
    return StainProfile(np.median(vectors, axis=0), names=names)


def _degrees_between(profile: StainProfile, usual: StainProfile | None) -> dict[str, float]:
    if usual is None or profile.names != usual.names or profile.status == "blank":
        return {}
    cosines = np.vecdot(profile.vectors, usual.vectors).clip(-1, 1)
    pairs = zip(profile.names, np.degrees(np.arccos(cosines)).tolist(), strict=True)
    return {name: degrees for name, degrees in pairs if name not in profile.missing}


def _colour(shades: Mapping[str, NDArray[np.float64]]) -> _Trait:
    """Compare what is added from shade to shade, which depends neither on glass nor on amount."""
    if len(shades) < _FEWEST_TO_COMPARE:
        return _Trait()
    means = np.array(list(shades.values()))
    steps = np.diff(means, axis=1) + _OWN_COLOUR * means[:, 1:]
    steps /= np.linalg.norm(steps, axis=2, keepdims=True)
    degrees = np.degrees(_to_peers(steps.reshape(len(steps), -1)) / np.sqrt(steps.shape[1]))
    return _trait(list(shades), degrees, degrees, _LEAST_DEGREES)


def _density(shades: Mapping[str, NDArray[np.float64]]) -> _Trait:
    """Compare the darker shades, which do not depend on where pale tissue ends and glass begins."""
    if len(shades) < _FEWEST_TO_COMPARE:
        return _Trait()
    densities = np.array([each[1:].sum() for each in shades.values()])
    distances = _to_peers(np.log(densities)[:, None])
    ratios = densities / np.median(densities)
    return _trait(list(shades), ratios, distances, np.log(_LEAST_DENSITY_RATIO))


def _foreign(appearances: Mapping[str, Appearance], usual: StainProfile | None) -> _Trait:
    marked = {name: each for name, each in appearances.items() if each.colours.size}
    if usual is None or not marked:
        return _Trait()
    shares = np.array([_foreign_share(each, usual) for each in marked.values()])
    return _trait(list(marked), shares, shares, _LEAST_FOREIGN_SHARE)


def _foreign_share(appearance: Appearance, usual: StainProfile) -> float:
    densities = rgb_to_od(appearance.colours, channel_axis=-1)[0]
    amounts = separate(appearance.colours, usual, nonnegative=True, channel_axis=-1).concentrations
    lengths = np.linalg.norm(densities, axis=1, keepdims=True)
    residuals = (densities - amounts[0] @ usual.vectors) / lengths
    # Another scanner shifts most of the tissue's colours alike, where pen lies on a part.
    shift = 0 if appearance.shades is None else np.median(residuals, axis=0)
    strays = np.linalg.norm([residuals, residuals - shift], axis=2).min(axis=0)
    return float(np.mean(strays > _STRAY_SHARE + _NOISE_DENSITY / lengths[:, 0]))


def _to_peers(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the radius around each point that holds its peers."""
    references = np.random.default_rng(0).permutation(points)[:_MOST_REFERENCES]
    rank = int(np.ceil(_PEERS * (len(references) - 1)))
    squares = np.vecdot(references, references)
    nearest = [np.partition(squares - references @ (2 * point), rank)[rank] for point in points]
    return np.asarray(np.sqrt(np.maximum(nearest + np.vecdot(points, points), 0)))


def _trait(
    names: Sequence[str], values: NDArray[np.float64], distances: NDArray[np.float64], least: float
) -> _Trait:
    usual = np.quantile(distances, 0.25) if len(names) >= _FEWEST_TO_COMPARE else 0
    unusual = np.flatnonzero(distances > max(least, _BEYOND_USUAL * usual)).tolist()
    by_name = dict(zip(names, values.tolist(), strict=True))
    return _Trait(by_name, frozenset(names[index] for index in unusual))
