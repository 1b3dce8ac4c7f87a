"""Reinhard's method, for tensors."""

from ..._normalizers import ReinhardNormalizer
from .._backend import TorchBackend


class TorchReinhardNormalizer(ReinhardNormalizer):
    """Takes tensors of ``(3, height, width)`` in 0..255."""

    conventions = TorchBackend()
