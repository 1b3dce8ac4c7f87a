"""An estimated profile's typical colours, as its file holds them."""

from typing import Any

from .. import _core, _options, _storage
from ..errors import ProfileError

_COLORS = ("light", "dark", "darkest", "blue")
_EVIDENCE = ("nuclei", "counterstain", "chromogen", "unknown")
_EXTREMES = 7
#: Black, by the density of one level in 255, with room for a white point that is far off.
_LARGEST_DENSITY = 20


def to_fields(profile: _core.Profile) -> _storage.Fields | None:
    """Return the field ``tones`` of a profile, if it was estimated."""
    if profile.tones is None:
        return None
    colors, extremes, (density, error), evidence = profile.tones
    return dict(zip(_COLORS, colors, strict=True)) | {
        "extremes": extremes,
        "density": density,
        "error": error,
        "evidence": dict(zip(_EVIDENCE, evidence, strict=True)),
    }


def from_fields(profile: _core.Profile, fields: _storage.Fields) -> _core.Profile:
    """Return `profile` with the tones of its `fields`. Format version 1 had ``anchors`` instead."""
    if anchors := fields.get("anchors"):
        return profile.with_anchors(_densities("anchors", anchors, 3))
    if (tones := fields.get("tones")) is None:
        return profile
    colors = _densities("colours", [tones[name] for name in _COLORS], len(_COLORS))
    extremes = _densities("extremes", tones["extremes"], _EXTREMES)
    density = _options.number("the density", tones["density"], 0, _LARGEST_DENSITY)
    error = _options.number("the error", tones["error"], 0, 1)
    evidence = [_options.number(name, tones["evidence"][name], 0, 1) for name in _EVIDENCE]
    return profile.with_tones((colors, extremes, (density, error), evidence))


def _densities(name: str, rows: Any, count: int) -> list[list[float]]:
    if [len(row) for row in rows] != [3] * count:
        raise ProfileError(f"a profile has {count} {name} of three numbers each, or none")
    limit = _LARGEST_DENSITY
    return [[_options.number(f"each of the {name}", x, -limit, limit) for x in row] for row in rows]
