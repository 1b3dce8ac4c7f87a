"""The estimators that work on a sample of tissue pixels."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _options
from ..errors import OptionError, ProfileError, StainTypeError
from ..images.inputs import Images
from ..profile import StainProfile
from .base import Estimator
from .pooling import Masks, Summary

type Solver = Callable[[NDArray[np.float64]], ArrayLike]


class PixelSample:
    """Up to 16,384 tissue pixels, drawn evenly from any number of images, and their glass."""

    __slots__ = ("native",)

    def __init__(self, native: _core.estimate.Summary) -> None:
        self.native = native

    def merge(self, other: PixelSample) -> PixelSample:
        """Return the sample of both sets of images; order and grouping make no difference."""
        return PixelSample(self.native.merge(as_sample(other).native))

    @classmethod
    def _from_parts(cls, *parts: Any) -> PixelSample:
        return cls(_core.estimate.Summary(*parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_parts, self.native.parts()

    def __repr__(self) -> str:
        return f"PixelSample(area={self.native.area})"


class SampledEstimator(Estimator):
    """An estimator whose summary is a `PixelSample`, and whose solver is in the core."""

    def from_summary(self, summary: Summary) -> StainProfile:
        """Return the profile of the images that `summarize` saw."""
        return self.profile(*as_sample(summary).native.fit(self.native_options, self._method))

    def summarize_batch(self, images: Images, masks: Masks, index: int) -> PixelSample:
        """Sample one image or batch."""
        return _sample(self, images, masks, index)

    def estimate_batch(self, images: Images, masks: Masks) -> list[StainProfile]:
        """Estimate each image of a batch by itself."""
        fits = _core.estimate.fit_each(images.pixels, masks, self.native_options, self._method)
        return [self.profile(*fit) for fit in fits]

    @property
    @abstractmethod
    def _method(self) -> _core.estimate.Method: ...


@dataclass(frozen=True, kw_only=True)
class DefaultEstimator(SampledEstimator):
    """Stain vectors at the ends of the tissue's fan of hues, safe on any image.

    Colours that the staining does not explain, such as pigment and blood, count for little. Where
    the tissue says little about a stain, its vector tends to the reference's.

    Parameters
    ----------
    reference, n_stains, white
        See `Estimator`.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue(profile=sr.preset("hdab"))
    >>> profile = sr.DefaultEstimator().estimate(image)
    >>> profile.names, profile.roles
    (('hematoxylin', 'dab'), ('nuclear', 'chromogen'))
    """

    name = "default"
    least_sample = 448

    @cached_property
    def _method(self) -> _core.estimate.Method:
        return _core.estimate.Method.default()


@dataclass(frozen=True)
class CustomEstimator(Estimator):
    """Stain vectors by a solver of your own, between this package's sampling and naming.

    Wherever a method is asked for, a bare function stands for this.

    Parameters
    ----------
    solver
        Takes ``(pixels, 3)`` optical densities of stained tissue, and returns ``(n_stains, 3)``
        vectors in any order. It is not called for blank images.
    reference, n_stains, white
        See `Estimator`.

    Examples
    --------
    >>> import stainrs as sr
    >>> def reddest_and_least_red(densities):
    ...     red = densities[:, 0] / densities.sum(axis=1)
    ...     return densities[[red.argmin(), red.argmax()]]
    >>> image, _ = sr.datasets.synthetic_tissue()
    >>> sr.estimate(image, reddest_and_least_red).names
    ('hematoxylin', 'eosin')
    """

    name = "custom"

    solver: Solver

    def from_summary(self, summary: Summary) -> StainProfile:
        """Return the profile of the images that `summarize` saw."""
        sample, options = as_sample(summary).native, self.native_options
        densities = np.column_stack(sample.stained(options))
        found = StainProfile(self.solver(densities)) if len(densities) else self.references[0]
        if found.n_stains != self.n_stains:
            raise ProfileError(
                f"the solver returned {found.n_stains} vectors, but n_stains is {self.n_stains}"
            )
        return self.profile(*sample.fit(options, _core.estimate.Method.given(found.native)))

    def summarize_batch(self, images: Images, masks: Masks, index: int) -> PixelSample:
        """Sample one image or batch."""
        return _sample(self, images, masks, index)


@dataclass(frozen=True, kw_only=True)
class Vahadane(SampledEstimator):
    """Stain vectors by sparse non-negative matrix factorization, run to convergence.

    It minimises the mean over tissue of ``|od - c W|^2 / 2 + sparsity * sum(c)``, for ``c >= 0``
    and ``W >= 0`` with unit rows. The penalty draws the vectors towards the commonest colours, so
    they lie closer together than the pure dyes. It has no model of noise.

    Parameters
    ----------
    sparsity
        The penalty's weight, in natural-log units of density. More gives closer vectors.
    reference, n_stains, white
        See `Estimator`.

    References
    ----------
    Vahadane et al., "Structure-preserving color normalization and sparse stain separation for
    histological images", IEEE Transactions on Medical Imaging 35(8), 2016.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue(profile=sr.preset("hdab"))
    >>> profile = sr.Vahadane().estimate(image)
    >>> profile.names, profile.status
    (('hematoxylin', 'dab'), 'ok')
    """

    name = "vahadane"

    sparsity: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sparsity", _options.number("sparsity", self.sparsity, 0, 10))

    @cached_property
    def _method(self) -> _core.estimate.Method:
        return _core.estimate.Method.vahadane(self.sparsity)


@dataclass(frozen=True, kw_only=True)
class Macenko(SampledEstimator):
    """Two stain vectors as the extreme hues of the tissue, in the plane of its singular vectors.

    The extremes follow noise and any third colour, such as blood, so the vectors lie further apart
    than the pure dyes and vary more between tiles than `Vahadane`'s.

    Parameters
    ----------
    percentile
        The extremes are this percentile of the angle in the plane, and 100 minus it.
    reference, white
        See `Estimator`.

    References
    ----------
    Macenko et al., "A method for normalizing histology slides for quantitative analysis", IEEE
    International Symposium on Biomedical Imaging, 2009.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue()
    >>> sr.Macenko().estimate(image).names
    ('hematoxylin', 'eosin')
    """

    name = "macenko"

    percentile: float = 99

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("percentile", _options.number("percentile", self.percentile, 75, 100))
        if self.n_stains != 2:
            raise OptionError(
                f"Macenko's method finds two stains, not {self.n_stains}; use Vahadane instead"
            )

    @cached_property
    def _method(self) -> _core.estimate.Method:
        return _core.estimate.Method.macenko(self.percentile)


def as_sample(summary: object) -> PixelSample:
    """Return `summary` if it is a sample."""
    if not isinstance(summary, PixelSample):
        raise StainTypeError(
            f"expected what this estimator's summarize returns, not {type(summary).__name__}"
        )
    return summary


def _sample(estimator: Estimator, images: Images, masks: Masks, index: int) -> PixelSample:
    options = estimator.native_options
    return PixelSample(_core.estimate.Summary.of(images.pixels, masks, options, index))
