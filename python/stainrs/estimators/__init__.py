"""Estimators: from images to a `StainProfile`."""

from .. import _options
from ..errors import StainTypeError
from ..profile import StainProfile
from .base import Estimator
from .bayes import VariationalBayes
from .pooling import Inputs, Pooling
from .sampled import CustomEstimator, DefaultEstimator, Macenko, Solver, Vahadane

__all__ = [
    "CustomEstimator",
    "DefaultEstimator",
    "Estimator",
    "Macenko",
    "Solver",
    "Vahadane",
    "VariationalBayes",
    "estimate",
]

BY_NAME: dict[str, Estimator] = {
    estimator.name: estimator
    for estimator in (DefaultEstimator(), Macenko(), Vahadane(), VariationalBayes())
}


def as_estimator(method: str | Estimator | Solver) -> Estimator:
    """Return an estimator as it is, or that of a name or a solver, with its default options."""
    if isinstance(method, Estimator):
        return method
    if callable(method) and not isinstance(method, type | Pooling):
        return CustomEstimator(method)
    if not isinstance(method, str):
        raise StainTypeError(
            f"method must be a name or an estimator, such as Vahadane(), not {method!r}"
        )
    return BY_NAME[_options.choice("method", method, BY_NAME)]


def estimate(
    images: Inputs,
    method: str | Estimator | Solver = "default",
    *,
    mask: Inputs | None = None,
    channel_axis: int | None = None,
) -> StainProfile:
    """Find the stains of an image, or of many together.

    Glass, pen marks and black or transparent padding are left out. Images without tissue give a
    profile whose status is ``"blank"``.

    Parameters
    ----------
    images
        An image, a batch or any iterable of them. They are pooled in constant memory.
    method
        ``"default"``, ``"vahadane"``, ``"macenko"``, ``"bayes"``, an estimator, or a function from
        densities to vectors (see `CustomEstimator`).
    mask
        True where a pixel may be used; one for all images, or one for each.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Examples
    --------
    >>> import stainrs as sr
    >>> tiles = (sr.datasets.synthetic_tissue(seed=seed).image for seed in range(3))
    >>> profile = sr.estimate(tiles)
    >>> profile.names, profile.status
    (('hematoxylin', 'eosin'), 'ok')
    """
    return as_estimator(method).estimate(images, mask=mask, channel_axis=channel_axis)
