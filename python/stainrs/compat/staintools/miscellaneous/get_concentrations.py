"""The amount of each stain in each pixel."""

from numpy.typing import ArrayLike

from .... import _options
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats


def get_concentrations(I: Bytes, stain_matrix: ArrayLike, regularizer: float = 0.01) -> Floats:
    """Return the non-negative lasso's concentrations, ``(height * width, n_stains)``."""
    sparsity = _options.number("regularizer", regularizer)
    return _family.concentrations(_family.rgb_bytes(I), stain_matrix, sparsity)
