"""What all estimators share: their options, and pooling over any number of images."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal

from .. import _core, _options
from ..errors import OptionError, StainTypeError
from ..profile import UNKNOWN_NAMES, StainProfile
from ..profile.presets import preset
from .pooling import Pooling


@dataclass(frozen=True, kw_only=True)
class Estimator(Pooling[StainProfile]):
    """The base of estimators. They hold options only, and are immutable.

    Parameters
    ----------
    reference
        The expected stains, as a profile or the name of a preset. They name and order the result,
        and are never taken for pen. By default the result is named hematoxylin and eosin, or
        hematoxylin and DAB, by which explains it better, and after neither if neither does.
    n_stains
        1, 2 or 3. By default as many as the reference has, or else 2.
    white
        The colour of bare glass, in fractions of full scale. ``"auto"`` estimates it if the images
        show glass, and otherwise takes full scale.
    """

    #: What `StainProfile.method` says of this estimator's profiles.
    name: ClassVar[str]
    #: The fewest tissue pixels to draw from an image; a large one gives more.
    least_sample: ClassVar[int] = 4096

    reference: StainProfile | str | None = None
    n_stains: int | None = None
    white: _options.WhiteLike | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        self._set("reference", _as_reference(self.reference))
        available = self.reference.n_stains if isinstance(self.reference, StainProfile) else None
        count = (available or 2) if self.n_stains is None else self.n_stains
        self._set("n_stains", count := _options.integer("n_stains", count, 1, 3))
        if available is not None and count > available:
            raise OptionError(f"n_stains is {count}, but the reference has only {available}")
        if isinstance(self.white, str):
            _options.choice("white, unless it is a colour,", self.white, ["auto"])
        else:
            self._set("white", _options.white_point(self.white))

    def profile(
        self, native: _core.Profile, reference: int, diagnostics: Mapping[str, float]
    ) -> StainProfile:
        """Name what the core estimated, after the one of `references` that it chose."""
        names = self.references[reference].names
        if self.reference is None and len(names) == 2 and native.status == "unknown_staining":
            names = UNKNOWN_NAMES
        return StainProfile.estimated(native, names, self.name, diagnostics)

    @cached_property
    def references(self) -> list[StainProfile]:
        """The stainings that an estimate may be named after, likeliest first."""
        return references(self.reference, self.n_stains or 2)

    @cached_property
    def standard(self) -> _core.Profile | None:
        """The vectors that chromogens are measured with, if a reference has any."""
        return next((known.native for known in self.references if "chromogen" in known.roles), None)

    @cached_property
    def native_options(self) -> _core.estimate.Options:
        """The options, in the form that the core uses."""
        white = None if isinstance(self.white, str) else _options.white_point(self.white)
        stainings = [known.native for known in self.references]
        return _core.estimate.Options(stainings, white, self.least_sample)

    def _set(self, option: str, checked: object) -> None:
        object.__setattr__(self, option, checked)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def references(reference: StainProfile | str | None, count: int) -> list[StainProfile]:
    """Return the sets of `count` stains that an estimate may be named after, likeliest first."""
    if (given := _as_reference(reference)) is not None:
        return [_stains_of(given, slice(count))]
    if count == 2:
        return [preset("he"), preset("hdab")]
    starts = range(0, 3, count)
    return [_stains_of(preset("hed"), slice(start, start + count)) for start in starts]


def _stains_of(profile: StainProfile, rows: slice) -> StainProfile:
    names, roles = profile.names[rows], profile.roles[rows]
    return StainProfile(profile.vectors[rows], names=names, roles=roles, white=profile.white)


def _as_reference(reference: object) -> StainProfile | None:
    if isinstance(reference, str):
        return preset(reference)
    if reference is None or isinstance(reference, StainProfile):
        return reference
    raise StainTypeError(
        f"reference must be a StainProfile or the name of a preset, not {type(reference).__name__}"
        "; wrap a matrix as StainProfile(vectors)"
    )
