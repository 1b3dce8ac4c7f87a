"""Macenko's method."""

from ... import _normalizers
from .._backends import class_for


def MacenkoNormalizer(backend: str = "torch") -> _normalizers.MacenkoNormalizer:
    """Return the normalizer of the `backend` ``"numpy"`` or ``"torch"``."""
    return class_for(backend, "normalizers", _normalizers.MacenkoNormalizer)()
