"""The back end for tensors."""

from . import augmentors, normalizers, utils

__all__ = ["augmentors", "normalizers", "utils"]
