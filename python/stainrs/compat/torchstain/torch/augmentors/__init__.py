"""The augmentors for tensors."""

from .macenko import TorchMacenkoAugmentor

__all__ = ["TorchMacenkoAugmentor"]
