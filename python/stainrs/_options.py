"""Checks of the options that users pass."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import OptionError, StainTypeError

type Rgb = tuple[float, float, float]
type WhiteLike = float | Sequence[float] | NDArray[Any]


def number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Return `value` if it is a finite number from `low` to `high`."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise StainTypeError(f"{name} must be a number, not {value!r}")
    if not (low <= float(value) <= high and math.isfinite(value)):
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise OptionError(f"{name} must be {bounds}, not {value}")
    return float(value)


def integer(name: str, value: object, low: float = 0, high: float = math.inf) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if not (isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())):
        raise StainTypeError(f"{name} must be a whole number, not {value!r}")
    number(name, value, low, high)
    return int(value)


def flag(name: str, value: object) -> bool:
    """Return `value` if it is True or False, or a number that stands for one."""
    if value is True or value is False:
        return value
    if not (isinstance(value, (int, float, np.bool_, np.number)) and value in (0, 1)):
        raise StainTypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def white_point(white: WhiteLike) -> Rgb:
    """Return a number or a triple as an RGB white point."""
    try:
        values = np.asarray(white, dtype=float).reshape(-1).tolist()
        red, green, blue = values * 3 if len(values) == 1 else values
    except TypeError, ValueError:
        raise OptionError(f"white must be a number or an RGB triple, not {white!r}") from None
    if not all(1e-3 <= channel <= 1.5 for channel in (red, green, blue)):
        raise OptionError(
            f"white is a fraction of the dtype's full scale, such as 240/255, not {white!r}"
        )
    return red, green, blue


def saved_bits(value: object) -> int | None:
    """Return the depth that a saved staining was estimated at."""
    if value is not None and value not in (8, 10, 12, 14, 16):
        raise OptionError(f"bits must be 8, 10, 12, 14 or 16, not {value!r}")
    return None if value is None else integer("bits", value)
