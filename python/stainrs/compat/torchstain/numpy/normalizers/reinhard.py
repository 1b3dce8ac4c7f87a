"""Reinhard's method, for arrays."""

from ..._backend import Backend
from ..._normalizers import ReinhardNormalizer


class NumpyReinhardNormalizer(ReinhardNormalizer):
    """Takes arrays of ``(height, width, 3)`` in 0..255."""

    conventions = Backend()
