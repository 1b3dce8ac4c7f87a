"""The normalizers for arrays."""

from .macenko import NumpyMacenkoNormalizer
from .multitarget import NumpyMultiMacenkoNormalizer
from .reinhard import NumpyReinhardNormalizer

__all__ = ["NumpyMacenkoNormalizer", "NumpyMultiMacenkoNormalizer", "NumpyReinhardNormalizer"]
