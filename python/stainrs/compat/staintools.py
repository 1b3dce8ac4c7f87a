"""Stands in for StainTools 2.1, without SPAMS or OpenCV.

Images are uint8 RGB arrays of ``(height, width, 3)``, and stain matrices have one row for each
of hematoxylin and eosin.

Examples
--------
>>> from stainrs.compat import staintools
>>> from stainrs.datasets import synthetic_tissue
>>> normalizer = staintools.StainNormalizer(method="vahadane")
>>> normalizer.fit(synthetic_tissue(seed=1).image)
>>> normalizer.transform(synthetic_tissue(seed=2).image).shape
(256, 256, 3)
"""

# ruff: noqa: E741 (the argument names are those of StainTools)
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _options
from ..errors import ImageError, NoTissueError, StainError
from . import _shared
from . import _staintools_family as _family
from ._shared import Bytes, Floats, Planes

__all__ = [
    "LuminosityStandardizer",
    "LuminosityThresholdTissueLocator",
    "MacenkoStainExtractor",
    "ReinhardColorNormalizer",
    "StainAugmentor",
    "StainNormalizer",
    "TissueMaskException",
    "VahadaneStainExtractor",
    "get_concentrations",
    "read_image",
]

_SPARSITY = 0.01
type _Triple = tuple[Floats, ...]


class TissueMaskException(NoTissueError):
    """The image shows no tissue to estimate stains from."""


class _NotUint8Error(ImageError, AssertionError):
    """StainTools checks its input with `assert`."""


class _NoFileError(StainError, FileNotFoundError, AssertionError):
    """StainTools checks its paths with `assert`."""


def read_image(path: str | os.PathLike[str]) -> Bytes:
    """Read an image file as uint8 RGB, upright and without alpha."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            return np.array(ImageOps.exif_transpose(image).convert("RGB"))
    except FileNotFoundError:
        raise _NoFileError(f"File not found: {path}") from None


def get_concentrations(I: Bytes, stain_matrix: ArrayLike, regularizer: float = 0.01) -> Floats:
    """Return the non-negative lasso's concentrations, ``(height * width, n_stains)``."""
    sparsity = _options.number("regularizer", regularizer)
    return _family.concentrations(_family.rgb_bytes(I), stain_matrix, sparsity)


class LuminosityThresholdTissueLocator(_shared.ShowsOptions):
    """Tells tissue from glass by lightness."""

    @staticmethod
    def get_tissue_mask(I: Bytes, luminosity_threshold: float = 0.8) -> NDArray[np.bool_]:
        """Return where lightness, in 0..1, is below the threshold, as ``(height, width)``.

        Raises `TissueMaskException` if that is nowhere.
        """
        image = _checked(I, drop_alpha=True)
        return _family.tissue_mask(image, luminosity_threshold, TissueMaskException)


class LuminosityStandardizer(_shared.ShowsOptions):
    """Brightens an image until its glass is white."""

    @staticmethod
    def standardize(I: Bytes, percentile: float = 95) -> Bytes:
        """Scale lightness so that this percentile of it saturates."""
        image = _checked(I, drop_alpha=True)
        percentile = _options.number("percentile", percentile, 0, 100)
        level = _core.compat.lightness_percentile(image, percentile)
        return _family.recolor_lab(image, (255 / level if level > 0 else 1, 1, 1), (0, 0, 0))


class MacenkoStainExtractor(_shared.ShowsOptions):
    """Finds stains by the method of Macenko et al. (ISBI 2009)."""

    @staticmethod
    def get_stain_matrix(
        I: Bytes, luminosity_threshold: float = 0.8, angular_percentile: float = 99
    ) -> Floats:
        """Return unit rows, ``(2, 3)``, at this percentile of the tissue's angles at each end."""
        image = _checked(I)
        mask = _family.tissue_mask(image, luminosity_threshold, TissueMaskException)
        return _family.macenko(image, mask, angular_percentile, TissueMaskException)


class VahadaneStainExtractor(_shared.ShowsOptions):
    """Finds stains by the sparse NMF of Vahadane et al. (IEEE TMI 2016), run to convergence."""

    @staticmethod
    def get_stain_matrix(
        I: Bytes, luminosity_threshold: float = 0.8, regularizer: float = 0.1
    ) -> Floats:
        """Return unit rows, ``(2, 3)``; `regularizer` weighs the concentrations' sparsity."""
        image = _checked(I)
        mask = _family.tissue_mask(image, luminosity_threshold, TissueMaskException)
        return _family.vahadane(image, mask, regularizer)


class StainNormalizer(_family.MatrixNormalizer):
    """Gives images the stain matrix and the stain strengths of a target.

    Parameters
    ----------
    method
        ``"macenko"`` or ``"vahadane"``.
    """

    _sparsity = _SPARSITY

    def __init__(self, method: str) -> None:
        self.method = method
        self.extractor = _extractor(method)

    def fit(self, target: Bytes) -> None:
        """Learn the target's stains."""
        self._fit(_checked(target))

    def transform(self, I: Bytes) -> Bytes:
        """Return the image in the target's stains."""
        return self._transform(_checked(I))


class StainAugmentor(_shared.ShowsOptions):
    """Draws one image again and again, with randomly changed concentrations.

    Parameters
    ----------
    method
        ``"macenko"`` or ``"vahadane"``.
    sigma1, sigma2
        Each stain gets a gain within `sigma1` of 1, and an offset within `sigma2` of 0.
    augment_background
        Whether to change the glass as well.
    """

    def __init__(
        self,
        method: str,
        sigma1: float = 0.2,
        sigma2: float = 0.2,
        augment_background: bool = True,
    ) -> None:
        self.method = method
        self.extractor = _extractor(method)
        self.sigma1 = _options.number("sigma1", sigma1)
        self.sigma2 = _options.number("sigma2", sigma2)
        self.augment_background = augment_background

    def fit(self, I: Bytes) -> None:
        """Separate the image that `pop` will draw."""
        image = _checked(I)
        self.stain_matrix = self.extractor.get_stain_matrix(image)
        self.source_concentrations = get_concentrations(image, self.stain_matrix, _SPARSITY)
        self.tissue_mask = LuminosityThresholdTissueLocator.get_tissue_mask(image).ravel()
        self.image_shape = image.shape
        self.n_stains = 2

    def pop(self) -> Floats:
        """Return a new version of the image as float64 in 0..255, by NumPy's global generator."""
        source = _shared.fitted(self, "source_concentrations")
        if not self.augment_background:
            source = np.array([*source.T, ~self.tissue_mask], np.float32).T
        jitter = _shared.jitter(_shared.global_draws(), self.sigma1, self.sigma2)
        rows = _shared.padded(_shared.stain_rows(self.stain_matrix))
        pipeline = _core.compat.chain(jitter, _core.compat.draw_floats(rows, 255))
        return _shared.run(pipeline, source.reshape(*self.image_shape[:2], -1), np.float64)


class ReinhardColorNormalizer(_shared.ShowsOptions):
    """Gives images a target's mean and deviation in 8-bit CIELAB (Reinhard et al., 2001).

    Attributes
    ----------
    target_means, target_stds
        As `get_mean_std` returns them.
    """

    def __init__(self) -> None:
        self.target_means: _Triple | None = None
        self.target_stds: _Triple | None = None

    def fit(self, target: Bytes) -> None:
        """Learn the target's statistics."""
        self.target_means, self.target_stds = self.get_mean_std(target)

    def transform(self, I: Bytes) -> Bytes:
        """Return the image with the target's statistics."""
        target = _floats(self, "target_means"), _floats(self, "target_stds")
        image = _checked(I, drop_alpha=True)
        gains, offsets = _shared.reinhard_map(_family.lab_statistics(image), target)
        return _family.recolor_lab(image, gains, offsets)

    def get_mean_std(self, I: Bytes) -> tuple[_Triple, _Triple]:
        """Return the means and the deviations of L, a and b, each an array of ``(1, 1)``."""
        statistics = _family.lab_statistics(_checked(I, drop_alpha=True))
        means, deviations = np.array(statistics).reshape(2, 3, 1, 1)
        return tuple(means), tuple(deviations)

    @staticmethod
    def lab_split(I: Bytes) -> tuple[Planes, Planes, Planes]:
        """Return L (0..100), a and b, each as float32 of ``(height, width)``."""
        return _family.split_lab(_checked(I, drop_alpha=True))

    @staticmethod
    def merge_back(I1: ArrayLike, I2: ArrayLike, I3: ArrayLike) -> Bytes:
        """Undo `lab_split`."""
        return _family.merge_lab(I1, I2, I3)


def _extractor(method: str) -> Any:
    extractors = {"macenko": MacenkoStainExtractor, "vahadane": VahadaneStainExtractor}
    return extractors[_options.choice("method", str(method).lower(), extractors)]


def _floats(owner: object, name: str) -> list[float]:
    values: list[float] = np.asarray(_shared.fitted(owner, name), float).ravel().tolist()
    return values


def _checked(image: ArrayLike, *, drop_alpha: bool = False) -> Bytes:
    array = np.asarray(image)
    if array.dtype != np.uint8 or array.ndim != 3:
        raise _NotUint8Error(f"Image should be RGB uint8, not {array.dtype} of shape {array.shape}")
    return _family.rgb_bytes(array, drop_alpha=drop_alpha)
