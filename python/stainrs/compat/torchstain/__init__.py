"""Stands in for torchstain 1.4, with its ``"numpy"`` and ``"torch"`` back ends.

Images hold levels 0..255 in any dtype. Arrays are ``(height, width, 3)`` and tensors
``(3, height, width)``; results are always channels last. Stain matrices have one *column* for each
of hematoxylin and eosin. PyTorch is imported only when its back end is asked for.

Examples
--------
>>> from stainrs.compat import torchstain
>>> from stainrs.datasets import synthetic_tissue
>>> normalizer = torchstain.normalizers.MacenkoNormalizer(backend="numpy")
>>> normalizer.fit(synthetic_tissue(seed=1).image)
>>> normalized, hematoxylin, eosin = normalizer.normalize(synthetic_tissue(seed=2).image)
>>> normalized.shape
(256, 256, 3)
"""

from .._shared import shorten_paths
from . import base
from .base import augmentors, normalizers

__all__ = ["augmentors", "base", "normalizers"]

shorten_paths(__name__, augmentors, normalizers)
