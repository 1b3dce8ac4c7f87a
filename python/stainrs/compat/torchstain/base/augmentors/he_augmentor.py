"""The base of the augmentors."""

from ..._augmentor import HEAugmentor

__all__ = ["HEAugmentor"]
