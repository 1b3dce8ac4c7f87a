"""Small helpers for stain matrices."""

import numpy as np

from ..._shared import Floats


def get_sign(x: float) -> int:
    """Return -1, 0 or 1."""
    return int(np.sign(x))


def normalize_matrix_rows(A: Floats) -> Floats:
    """Return the matrix with rows of unit length."""
    return np.divide(A, np.linalg.vector_norm(A, axis=1, keepdims=True))
