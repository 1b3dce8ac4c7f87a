"""Reinhard's method."""

from ... import _normalizers
from .._backends import class_for


def ReinhardNormalizer(
    backend: str = "numpy", method: str | None = None
) -> _normalizers.ReinhardNormalizer:
    """Return the normalizer of the `backend` ``"numpy"`` or ``"torch"``."""
    return class_for(backend, "normalizers", _normalizers.ReinhardNormalizer)(method)
