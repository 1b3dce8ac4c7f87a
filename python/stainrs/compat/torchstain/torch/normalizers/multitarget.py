"""Macenko's method with several targets, for tensors."""

from ..._normalizers import MultiMacenkoNormalizer
from .._backend import TorchBackend


class TorchMultiMacenkoNormalizer(MultiMacenkoNormalizer):
    """Takes tensors of ``(3, height, width)`` in 0..255."""

    conventions = TorchBackend()
