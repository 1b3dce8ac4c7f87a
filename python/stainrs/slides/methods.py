"""What slides and clusters need from an estimator or a normalizer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..estimators import as_estimator
from ..estimators.pooling import Pooling
from ..tissue import tissue_mask

#: An estimator or a normalizer.
type Method = Pooling[Any]


def as_method(method: str | Method) -> Method:
    """Return an estimator for a name; pass an estimator or normalizer through."""
    return method if isinstance(method, Pooling) else as_estimator(method)


def tissue_of(image: NDArray[Any], method: Method) -> NDArray[np.bool_]:
    """Find tissue as the method does, so that a green or blue stain it expects is not pen."""
    estimator: Any = getattr(method, "_estimator", method)
    return tissue_mask(image, white=estimator.white, reference=estimator.reference, channel_axis=-1)
