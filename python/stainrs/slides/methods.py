"""What slides and clusters need from an estimator or a normalizer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import StainTypeError
from ..estimators import as_estimator
from ..estimators.pooling import Pooling
from ..estimators.tissue import tissue_mask


def as_method(method: str | Pooling[Any]) -> Pooling[Any]:
    """Return an estimator for a name; pass an estimator or normalizer through."""
    return method if isinstance(method, Pooling) else as_estimator(method)


def check_normalizer(normalizer: Any) -> None:
    """Refuse what is no fitted normalizer, before a slide is read for it."""
    if not hasattr(normalizer, "transform") or normalizer.target is None:  # it raises if unfitted
        raise StainTypeError(
            f"normalizer must be like Normalizer().fit(target), not {normalizer!r}"
        )


def tissue_of(image: NDArray[Any], method: Pooling[Any]) -> NDArray[np.bool_]:
    """Find tissue as the method does, so that a green or blue stain it expects is not pen."""
    estimator: Any = getattr(method, "estimator", method)
    return tissue_mask(image, white=estimator.white, reference=estimator.reference, channel_axis=-1)
