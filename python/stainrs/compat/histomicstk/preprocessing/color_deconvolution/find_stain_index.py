"""Telling which column is which stain."""

import numpy as np
from numpy.typing import ArrayLike

from ... import _steps


def find_stain_index(reference: ArrayLike, w: ArrayLike) -> np.intp:
    """Return the index of the column of `w` that is most nearly parallel to `reference`."""
    index: np.intp = np.abs(np.asarray(reference, float) @ _steps.unit(w)).argmax()
    return index
