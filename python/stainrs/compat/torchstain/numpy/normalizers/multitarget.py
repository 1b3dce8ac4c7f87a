"""Macenko's method with several targets, for arrays."""

from ..._backend import Backend
from ..._normalizers import MultiMacenkoNormalizer


class NumpyMultiMacenkoNormalizer(MultiMacenkoNormalizer):
    """Takes arrays of ``(height, width, 3)`` in 0..255."""

    conventions = Backend()
