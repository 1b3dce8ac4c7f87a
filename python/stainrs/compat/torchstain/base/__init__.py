"""The base classes, and the functions that choose a back end by name."""

from . import augmentors, normalizers

__all__ = ["augmentors", "normalizers"]
