"""Extractors, each of which gives an image's stain matrix."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....errors import NoTissueError, ProfileError
from ....profile.presets import PUBLISHED
from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats
from ..utils.misc import get_luminosity_tissue_mask

__all__ = [
    "CustomExtractor",
    "MacenkoExtractor",
    "RuifrokExtractor",
    "VahadaneExtractor",
    "dl_output_for_h_and_e",
    "h_and_e_in_right_order",
    "vectors_in_correct_direction",
]


def vectors_in_correct_direction(e_vectors: ArrayLike) -> Floats:
    """Return the columns, with the first two turned so that their red is not negative."""
    columns = np.array(e_vectors)
    columns[:, :2] *= np.where(columns[0, :2] < 0, -1, 1)
    return columns


def h_and_e_in_right_order(v1: Floats, v2: Floats) -> Floats:
    """Return two stains as rows, first the one that absorbs more red."""
    return np.array(sorted([v2, v1], key=lambda stain: -stain[0]))


def dl_output_for_h_and_e(dictionary: Floats) -> Floats:
    """Return the two rows of `dictionary` in the order of `h_and_e_in_right_order`."""
    return h_and_e_in_right_order(dictionary[1], dictionary[0])


class CustomExtractor(_shared.ShowsOptions):
    """Gives every image the same `stain_matrix`, of ``(2, 3)`` or ``(3, 3)``."""

    def __init__(self, stain_matrix: ArrayLike) -> None:
        self.stain_matrix = np.asarray(stain_matrix)
        if self.stain_matrix.shape not in ((2, 3), (3, 3)):
            raise ProfileError(
                f"Stain matrix must have shape (2, 3) or (3, 3), not {self.stain_matrix.shape}"
            )

    def get_stain_matrix(self, _: ArrayLike) -> Floats:
        """Return the matrix, whatever the image."""
        return self.stain_matrix


class RuifrokExtractor(_shared.ShowsOptions):
    """Gives every image the hematoxylin and eosin of Ruifrok and Johnston (2001)."""

    def get_stain_matrix(self, _: ArrayLike) -> Floats:
        """Return the rows as published, ``(2, 3)``; they are not quite of unit length."""
        return np.array(list(PUBLISHED["he"].values()))


class MacenkoExtractor(_shared.ShowsOptions):
    """Finds stains by the method of Macenko et al. (ISBI 2009).

    Parameters
    ----------
    luminosity_threshold
        Tissue is what has a lightness, in 0..1, below this once the contrast is stretched.
    angular_percentile
        The stains lie at this percentile of the tissue's angles, from either end.
    """

    def __init__(self, luminosity_threshold: float = 0.8, angular_percentile: float = 99) -> None:
        self.luminosity_threshold = luminosity_threshold
        self.angular_percentile = angular_percentile

    def get_stain_matrix(self, img: ArrayLike) -> Floats:
        """Return hematoxylin and eosin as unit rows, ``(2, 3)``; a blank is a `ValueError`."""
        image, mask = _with_mask(img, self.luminosity_threshold)
        return _family.macenko(image, mask, self.angular_percentile, NoTissueError)


class VahadaneExtractor(_shared.ShowsOptions):
    """Finds stains by the sparse NMF of Vahadane et al. (IEEE TMI 2016), run to convergence.

    Parameters
    ----------
    luminosity_threshold
        As for `MacenkoExtractor`.
    regularizer
        The weight of the concentrations' sparsity.
    """

    def __init__(self, luminosity_threshold: float = 0.8, regularizer: float = 0.1) -> None:
        self.luminosity_threshold = luminosity_threshold
        self.regularizer = regularizer

    def get_stain_matrix(self, img: ArrayLike) -> Floats:
        """Return hematoxylin and eosin as unit rows, ``(2, 3)``; a blank is a `ValueError`."""
        return _family.vahadane(*_with_mask(img, self.luminosity_threshold), self.regularizer)


def _with_mask(img: ArrayLike, threshold: float) -> tuple[Bytes, NDArray[np.bool_]]:
    image = _family.rgb_bytes(img)
    return image, get_luminosity_tissue_mask(image, threshold)
