"""Macenko's method, for arrays."""

from ..._backend import Backend
from ..._normalizers import MacenkoNormalizer


class NumpyMacenkoNormalizer(MacenkoNormalizer):
    """Takes arrays of ``(height, width, 3)`` in 0..255."""

    conventions = Backend()
