"""The augmentor, by back end."""

from .he_augmentor import HEAugmentor
from .macenko import MacenkoAugmentor

__all__ = ["HEAugmentor", "MacenkoAugmentor"]
