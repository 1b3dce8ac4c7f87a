"""A third stain for what two leave over."""

from numpy.typing import ArrayLike

from ...._shared import Floats
from ... import _steps


def complement_stain_matrix(w: ArrayLike) -> Floats:
    """Return the first two columns, and a unit column at right angles to both."""
    return _steps.complement(w)
