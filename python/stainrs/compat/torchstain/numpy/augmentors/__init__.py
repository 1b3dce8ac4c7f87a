"""The augmentors for arrays."""

from .macenko import NumpyMacenkoAugmentor

__all__ = ["NumpyMacenkoAugmentor"]
