"""The small description of a staining."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _options, _storage
from ..errors import ProfileError, StainingWarning, StainKeyError, StainTypeError, warn
from . import _swatches, _tones, qupath
from ._roles import Role, roles_of

__all__ = ["StainProfile"]

#: What an estimate calls two stains that it does not know.
UNKNOWN_NAMES = ("stain_1", "stain_2")
_USUAL: dict[object, int] = {"hematoxylin": 0, "eosin": 1, "dab": 1}


class StainProfile:
    """Stain vectors with their names and white point. It is immutable.

    Estimators return profiles that also hold what they estimated.

    Parameters
    ----------
    vectors
        ``(n_stains, 3)``: the red, green and blue optical density of one to three stains. Each row
        is scaled to unit length.
    names
        One for each stain; by default ``"stain_1"`` and so on.
    roles
        ``"nuclear"``, ``"counterstain"`` or ``"chromogen"`` for each stain. Normalizers keep a
        chromogen's amount. By default a role follows from the stain's name, or else its colour.
    white
        The colour of bare glass, as a number or RGB triple in fractions of the dtype's full scale.
        It carries over to images of any depth; ``4095 / 65535`` says that theirs is 12 bits.

    Examples
    --------
    >>> profile = StainProfile([[3, 4, 0], [0, 1, 0]], names=["blue", "pink"], white=240 / 255)
    >>> profile.vectors[profile.index("blue")]
    array([0.6, 0.8, 0. ])
    """

    __slots__ = ("_diagnostics", "_method", "_names", "native")

    def __init__(
        self,
        vectors: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        roles: Sequence[Role] | None = None,
        white: _options.WhiteLike = 1,
    ) -> None:
        rows, glass = _rows(vectors), _options.white_point(white)
        unit = _core.Profile(rows, glass).vectors
        self._names = _names(names, len(unit))
        #: The numbers, in the form that the core uses.
        self.native = _core.Profile(unit, glass, roles_of(self._names, unit, roles))
        self._method: str | None = None
        self._diagnostics: Mapping[str, float] = {}

    @classmethod
    def estimated(
        cls,
        native: _core.Profile,
        names: tuple[str, ...],
        method: str | None,
        diagnostics: Mapping[str, float],
    ) -> StainProfile:
        """Wrap what the core estimated, without checking it again."""
        profile = object.__new__(cls)
        profile.native = native
        profile._names, profile._method, profile._diagnostics = names, method, diagnostics
        return profile

    @property
    def vectors(self) -> NDArray[np.float64]:
        """``(n_stains, 3)``: one unit row of optical density for each stain."""
        return _read_only(self.native.vectors)

    @property
    def names(self) -> tuple[str, ...]:
        """The stains' names."""
        return self._names

    @property
    def roles(self) -> tuple[Role, ...]:
        """What each stain is for."""
        return tuple(self.native.roles)

    @property
    def n_stains(self) -> int:
        """The number of stains."""
        return len(self._names)

    @property
    def white(self) -> NDArray[np.float64]:
        """The RGB colour of bare glass, in fractions of full scale."""
        return _read_only(self.native.white)

    @property
    def bits(self) -> int | None:
        """How many bits the uint16 images had that `white` belongs to; None for other dtypes."""
        return self.native.bits

    @property
    def strength(self) -> NDArray[np.float64] | None:
        """Each stain's 99th percentile over tissue; None for presets and typed-in vectors."""
        strength = self.native.strength
        return None if strength is None else _read_only(strength)

    @property
    def status(self) -> Literal["ok", "missing_stain", "unknown_staining", "blank"]:
        """``"ok"``, or what is amiss: a stain is too weak, nothing expected fits, or no tissue."""
        return self.native.status

    @property
    def missing(self) -> tuple[str, ...]:
        """The stains that were too weak to measure."""
        pairs = zip(self._names, self.native.missing, strict=True)
        return tuple(name for name, is_missing in pairs if is_missing)

    @property
    def method(self) -> str | None:
        """The estimator that estimated the profile, if any did."""
        return self._method

    @property
    def diagnostics(self) -> dict[str, float]:
        """What the estimator saw, such as how much tissue it found."""
        return dict(self._diagnostics)

    def index(self, stain: str | int) -> int:
        """Return the row of a stain, given by its name in any case, or by its position."""
        if isinstance(stain, int | np.integer) and -self.n_stains <= stain < self.n_stains:
            return int(stain) % self.n_stains
        for row, name in enumerate(self._names):
            if isinstance(stain, str) and name.casefold() == stain.casefold():
                return row
        # One odd tile must not end a run that asks each for its hematoxylin.
        if self._names == UNKNOWN_NAMES and self.status == "unknown_staining" and stain in _USUAL:
            warn(
                f"this is neither H&E nor H-DAB; its nearest stain stands in for {stain}",
                StainingWarning,
            )
            return _USUAL[stain]
        raise StainKeyError(f"there is no stain {stain!r}; this profile has {self._names}")

    def with_white(self, white: _options.WhiteLike) -> StainProfile:
        """Return these stains on another white point, such as a preset on a slide's own glass.

        What was estimated against the old white point, such as `strength`, is left behind.
        """
        return StainProfile(self.vectors, names=self._names, roles=self.roles, white=white)

    def save(self, path: _storage.PathLike) -> None:
        """Write the profile to a JSON file."""
        _storage.save(path, "profile", self.to_fields())

    @classmethod
    def load(cls, path: _storage.PathLike) -> StainProfile:
        """Read a profile that `save` wrote."""
        return _storage.load(path, "profile", cls.from_fields)

    @classmethod
    def from_qupath(cls, text: str) -> StainProfile:
        """Read the stains and background from QuPath's ``setColorDeconvolutionStains`` text."""
        names, vectors, white = qupath.parse(text)
        return StainProfile(vectors, names=names, white=white)

    def to_fields(self) -> _storage.Fields:
        """Return what a file holds of the profile."""
        native = self.native
        fields = {
            "names": list(self._names),
            "roles": native.roles,
            "vectors": native.vectors,
            "white": native.white,
        }
        estimated = {
            "bits": native.bits,
            "method": self._method,
            "strength": native.strength,
            "missing": list(self.missing),
            "tones": _tones.to_fields(native),
            "diagnostics": dict(self._diagnostics),
        }
        return fields | {key: value for key, value in estimated.items() if value}

    @classmethod
    def from_fields(cls, fields: _storage.Fields) -> StainProfile:
        """Return the profile that `to_fields` described, in any version of the format."""
        given = cls(
            fields["vectors"],
            names=fields["names"],
            roles=fields.get("roles"),
            white=fields["white"],
        )
        strength = fields.get("strength")
        if strength is not None:
            strength = [_options.number("a strength", value, 0, 1e6) for value in strength]
            if len(strength) != given.n_stains:
                raise ProfileError(f"{len(strength)} strengths for {given.n_stains} stains")
        missing = {given.index(name) for name in fields.get("missing", ())}
        method = fields.get("method")
        if not isinstance(method, str | None):
            raise StainTypeError(f"method must be a name, not {method!r}")
        diagnostics = dict(fields.get("diagnostics", {}))
        for name, value in diagnostics.items():
            _options.number(name, float(value) if isinstance(value, bool) else value, -math.inf)
        is_missing = [row in missing for row in range(given.n_stains)]
        known, bits = given.native, _options.saved_bits(fields.get("bits"))
        native = _core.Profile(known.vectors, known.white, known.roles, strength, is_missing, bits)
        return cls.estimated(_tones.from_fields(native, fields), given.names, method, diagnostics)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_fields, (self.to_fields(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StainProfile) and self.to_fields() == other.to_fields()

    def __hash__(self) -> int:
        return hash((self._names, *map(tuple, self.native.vectors)))

    def __repr__(self) -> str:
        stains = zip(self._names, self.vectors.round(3).tolist(), strict=True)
        parts = [f"{name}={vector}" for name, vector in stains]
        parts.append(f"white={self.white.round(3).tolist()}")
        if self.bits is not None:
            parts.append(f"bits={self.bits}")
        if self._method is not None:
            parts += [f"method={self._method!r}", f"status={self.status!r}"]
        return f"StainProfile({', '.join(parts)})"

    def _repr_html_(self) -> str:
        labels = [name + " (missing)" * (name in self.missing) for name in self._names]
        strength = 1.5 if self.strength is None else self.strength
        return _swatches.table(labels, self.vectors, strength, self.native.at_bits(None).white)


def _rows(vectors: ArrayLike) -> list[list[float]]:
    try:
        matrix = np.atleast_2d(np.asarray(vectors, dtype=float))
    except (TypeError, ValueError) as error:
        raise ProfileError(f"stain vectors must be rows of three numbers: {error}") from None
    if matrix.ndim != 2 or matrix.shape[1] != 3:
        hint = "; transpose it" if matrix.ndim == 2 and len(matrix) == 3 else ""
        raise ProfileError(
            f"stain vectors are rows, of shape (n_stains, 3), not {matrix.shape}{hint}"
        )
    rows: list[list[float]] = matrix.tolist()
    return rows


def _names(names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"stain_{row + 1}" for row in range(count))
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    given: tuple[Any, ...] = tuple(names) if is_several else (names,)
    if not all(isinstance(name, str) and name for name in given):
        raise StainTypeError(f"stain names must be text, not {names!r}")
    if len(given) != count or len({name.casefold() for name in given}) != count:
        raise ProfileError(f"{count} stain vectors need {count} different names, not {names!r}")
    return tuple(map(str, given))


def _read_only(values: ArrayLike) -> NDArray[np.float64]:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array
