"""Random concentrations of Macenko's stains."""

from ... import _augmentor
from .._backends import class_for


def MacenkoAugmentor(
    backend: str = "torch", sigma1: float = 0.2, sigma2: float = 0.2
) -> _augmentor.MacenkoAugmentor:
    """Return the augmentor of the `backend` ``"numpy"`` or ``"torch"``."""
    return class_for(backend, "augmentors", _augmentor.MacenkoAugmentor)(sigma1, sigma2)
