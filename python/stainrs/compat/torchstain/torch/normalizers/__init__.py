"""The normalizers for tensors."""

from .macenko import TorchMacenkoNormalizer
from .multitarget import TorchMultiMacenkoNormalizer
from .reinhard import TorchReinhardNormalizer

__all__ = ["TorchMacenkoNormalizer", "TorchMultiMacenkoNormalizer", "TorchReinhardNormalizer"]
