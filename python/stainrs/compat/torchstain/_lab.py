"""CIELAB as torchstain's helpers hold it: lightness times 2.55, and a and b plus 128."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from .. import _shared

_LEVELS_PER_UNIT = (2.55, 1.0, 1.0)
_LEVEL_OF_ZERO = (0.0, 128.0, 128.0)
_TO_LEVELS = _core.compat.rescale(_LEVELS_PER_UNIT, _LEVEL_OF_ZERO)


def from_rgb(rgb: NDArray[Any]) -> _core.Pipeline:
    """Return the pass from these samples, which are in 0..1, to their levels of CIELAB."""
    return _core.compat.to_lab(_shared.full_scale(rgb)).then(_TO_LEVELS)


def to_rgb(lab: NDArray[Any]) -> _core.Pipeline:
    """Return the pass from these levels of CIELAB to colours in 0..1."""
    gains = np.divide(_shared.full_scale(lab), _LEVELS_PER_UNIT).tolist()
    return _core.compat.render_lab(gains, np.negative(_LEVEL_OF_ZERO).tolist())


def to_units(lightness: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Return L, a and b from planes of their levels."""
    return lightness / _LEVELS_PER_UNIT[0], a - _LEVEL_OF_ZERO[1], b - _LEVEL_OF_ZERO[2]


def to_levels(lightness: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Undo `to_units`."""
    return lightness * _LEVELS_PER_UNIT[0], a + _LEVEL_OF_ZERO[1], b + _LEVEL_OF_ZERO[2]
