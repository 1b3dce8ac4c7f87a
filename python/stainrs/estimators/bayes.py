"""Variational Bayesian colour deconvolution."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options
from ..errors import OptionError, StainMemoryError, StainTypeError
from ..images.inputs import Images
from ..profile import StainProfile
from .base import Estimator
from .pooling import Masks, Summary
from .posterior import ConvergenceWarning, Posterior, posterior_of
from .sampled import DefaultEstimator, PixelSample


class BayesSummary:
    """A sample of any number of images, with their spectrum or what their noise is like."""

    __slots__ = ("native",)

    def __init__(self, native: _core.bayes.Summary) -> None:
        self.native = native

    def merge(self, other: BayesSummary) -> BayesSummary:
        """Return the summary of both sets of images."""
        return BayesSummary(self.native.merge(_checked(other).native))

    def __reduce__(self) -> tuple[Any, ...]:
        sample, *others = self.native.parts()
        return _from_parts, (PixelSample(sample), *others)

    def __repr__(self) -> str:
        return f"BayesSummary(area={self.native.area})"


def _from_parts(sample: PixelSample, *others: Any) -> BayesSummary:
    return BayesSummary(_core.bayes.Summary(sample.native, *others))


@dataclass(frozen=True, kw_only=True)
class VariationalBayes(Estimator):
    """Stain vectors, concentrations without the scan's noise, and the level of that noise.

    Parameters
    ----------
    mode
        ``"anchored"`` holds the vectors at the default estimate. It keeps each pixel's total of
        stain, and smooths only how the stains share it, as far as the noise nearby calls for. Its
        maps are not negative, and it leaves out pen and padding. It is solved in one step, without
        `solver`, `tol` or `max_iter`.

        ``"known"``, ``"free"`` and ``"prior"`` are the paper's Algorithms 1, 2 and 3 with nothing
        added. They use every pixel and, unless `white` is given, the reference's white.
        ``"known"`` keeps the reference's vectors. The other two start there, by default at
        ``preset("he")``, and need a close reference: the data fix only the vectors' plane, so
        within it they can drift, even to a negative absorbance.
    solver
        ``"spectral"`` solves by cosine transform, which needs a full rectangle. ``"cg"`` solves by
        conjugate gradients within the mask, and gives least squares outside it. ``"auto"`` takes
        the second where there is a mask. `estimate` needs neither.
    tol
        The fit has converged when each map's squared change is below this share of its squared
        norm. With 0 it runs exactly `max_iter` iterations.
    max_iter
        A fit that has not converged by then stops with a `ConvergenceWarning`.
    reference, n_stains, white
        See `Estimator`.

    References
    ----------
    Hidalgo-Gavira, Mateos, Vega, Molina and Katsaggelos, "Variational Bayesian Blind Color
    Deconvolution of Histopathological Images".

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue(profile=sr.preset("hdab"))
    >>> result = sr.separate(image, sr.VariationalBayes(mode="known", reference="hdab"))
    >>> result.profile.names, result.posterior.converged
    (('hematoxylin', 'dab'), True)
    """

    name = "bayes"
    least_sample = DefaultEstimator.least_sample

    mode: Literal["anchored", "known", "free", "prior"] = "anchored"
    solver: Literal["auto", "spectral", "cg"] = "auto"
    tol: float = 1e-5
    max_iter: int = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        _options.choice("mode", self.mode, ("anchored", "known", "free", "prior"))
        _options.choice("solver", self.solver, ("auto", "spectral", "cg"))
        self._set("tol", _options.number("tol", self.tol))
        self._set("max_iter", _options.integer("max_iter", self.max_iter, 1, 10**9))
        if self.mode == "known" and self.reference is None:
            raise OptionError("mode 'known' needs the stains: pass reference=, such as 'he'")

    def from_summary(self, summary: Summary) -> StainProfile:
        """Return the profile of the images that `summarize` saw."""
        return self._results(*self._native.fit(_checked(summary).native))[0]

    def summarize_batch(self, images: Images, masks: Masks, index: int) -> BayesSummary:
        """Summarize one image or batch."""
        return BayesSummary(self._native.summarize(images.pixels, masks, index))

    def infer(
        self, images: Images, masks: Masks
    ) -> tuple[NDArray[np.float32], StainProfile, Posterior]:
        """Return the concentrations, the profile and the posterior; `separate` calls this."""
        is_spectral = self.mode != "anchored" and self.solver == "spectral"
        if is_spectral and masks is not None and not masks.all():
            raise OptionError("the spectral solver cannot follow a mask; use solver='auto' or 'cg'")
        maps = _empty_maps(images, self.references[0].n_stains)
        fit = self._native.separate(images.pixels, masks, maps if images.is_batch else maps[None])
        return maps, *self._results(*fit)

    def _results(
        self, fitted: tuple[_core.Profile, int, dict[str, float]], fields: dict[str, Any]
    ) -> tuple[StainProfile, Posterior]:
        (native, reference, diagnostics), posterior = fitted, posterior_of(fields)
        if not posterior.converged and self.tol > 0:
            warnings.warn(
                f"the Bayesian fit has not converged after {posterior.iterations} iterations: its "
                f"last change was {posterior.history[-1]:.2g}; raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=4,
            )
        diagnostics |= {
            "noise": posterior.noise,
            "iterations": posterior.iterations,
            "converged": posterior.converged,
        }
        return self.profile(native, reference, diagnostics), posterior

    @cached_property
    def _native(self) -> _core.bayes.Estimator:
        options = self.native_options
        if self.mode != "anchored" and self.white == "auto":
            reference = self.references[0].native
            options = _core.estimate.Options([reference], reference.white, self.least_sample)
        return _core.bayes.Estimator(self.mode, options, self.solver, self.tol, self.max_iter)


def smoothed(
    images: Images, profile: StainProfile, masks: Masks
) -> tuple[NDArray[np.float32], Posterior]:
    """Return the default model's concentrations and posterior, for known stains."""
    native, maps = profile.native, _empty_maps(images, profile.n_stains)
    whites = [native.at_bits(bits).white for bits in images.depths(profile, masks, strict=True)]
    out = maps if images.is_batch else maps[None]
    return maps, posterior_of(_core.bayes.smooth(native, whites, images.pixels, masks, out))


def _empty_maps(images: Images, n_stains: int) -> NDArray[np.float32]:
    try:
        return np.empty((*images.pixels.shape[:-1], n_stains), np.float32)
    except MemoryError as error:
        raise StainMemoryError(f"{error}; work on smaller tiles or batches") from None


def _checked(summary: object) -> BayesSummary:
    if not isinstance(summary, BayesSummary):
        raise StainTypeError(
            f"expected what VariationalBayes.summarize returns, not {type(summary).__name__}"
        )
    return summary
