"""Macenko's method with several targets."""

from ... import _normalizers
from .._backends import class_for


def MultiMacenkoNormalizer(
    backend: str = "torch", **kwargs: str
) -> _normalizers.MultiMacenkoNormalizer:
    """Return the normalizer of the `backend` ``"numpy"`` or ``"torch"``."""
    return class_for(backend, "normalizers", _normalizers.MultiMacenkoNormalizer)(**kwargs)
