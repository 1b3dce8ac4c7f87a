"""The back end for arrays."""

from . import augmentors, normalizers, utils

__all__ = ["augmentors", "normalizers", "utils"]
