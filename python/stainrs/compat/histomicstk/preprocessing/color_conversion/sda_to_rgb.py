"""From density to levels."""

from numpy.typing import ArrayLike

from .... import _shared
from ...._shared import Floats
from ... import _steps


def sda_to_rgb(im_sda: ArrayLike, I_0: ArrayLike | None) -> Floats:
    """Undo `rgb_to_sda`; the levels are neither rounded nor clipped."""
    density = _shared.samples(im_sda)
    return _steps.convert(_steps.as_values(density).then(_steps.from_sda(I_0)), density, I_0)
