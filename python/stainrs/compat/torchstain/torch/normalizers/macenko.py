"""Macenko's method, for tensors."""

from ..._normalizers import MacenkoNormalizer
from .._backend import TorchBackend


class TorchMacenkoNormalizer(MacenkoNormalizer):
    """Takes tensors of ``(3, height, width)`` in 0..255."""

    conventions = TorchBackend()
