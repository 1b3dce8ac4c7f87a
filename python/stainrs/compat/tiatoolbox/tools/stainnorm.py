"""Normalizers, and `get_normalizer`, which makes one by name."""

import os

from numpy.typing import ArrayLike

from ....errors import NoTissueError, OptionError
from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats, Planes
from ..utils.exceptions import MethodNotSupportedError
from ..utils.misc import load_stain_matrix
from .stainextract import CustomExtractor, MacenkoExtractor, RuifrokExtractor, VahadaneExtractor

__all__ = [
    "CustomNormalizer",
    "MacenkoNormalizer",
    "ReinhardNormalizer",
    "RuifrokNormalizer",
    "StainNormalizer",
    "VahadaneNormalizer",
    "get_normalizer",
]

type _Triple = tuple[float, ...]


class _FlatImageError(NoTissueError, ZeroDivisionError):
    """tiatoolbox divides by each channel's deviation."""


class StainNormalizer(_family.MatrixNormalizer):
    """Gives images the stain matrix and the stain strengths of a target.

    Subclasses set `extractor`, which may be any object with a ``get_stain_matrix(img)``.
    """

    def __init__(self) -> None:
        self.maxC_target = None

    @staticmethod
    def get_concentrations(img: ArrayLike, stain_matrix: ArrayLike) -> Floats:
        """Return signed least-squares concentrations, ``(height * width, n_stains)``."""
        return _family.concentrations(_family.rgb_bytes(img), stain_matrix, None)

    def fit(self, target: ArrayLike) -> None:
        """Learn the target's stains."""
        self.learn(_family.rgb_bytes(target))

    def transform(self, img: ArrayLike) -> Bytes:
        """Return the image in the target's stains, as uint8."""
        return self.redraw(_family.rgb_bytes(img))


class CustomNormalizer(StainNormalizer):
    """Matches the strengths of the stains in `stain_matrix`, of ``(2, 3)`` or ``(3, 3)``."""

    def __init__(self, stain_matrix: ArrayLike) -> None:
        super().__init__()
        self.extractor = CustomExtractor(stain_matrix)


class RuifrokNormalizer(StainNormalizer):
    """Matches the strengths of the stains of `RuifrokExtractor`."""

    def __init__(self) -> None:
        super().__init__()
        self.extractor = RuifrokExtractor()


class MacenkoNormalizer(StainNormalizer):
    """Normalizes with the stains that `MacenkoExtractor` finds."""

    def __init__(self) -> None:
        super().__init__()
        self.extractor = MacenkoExtractor()


class VahadaneNormalizer(StainNormalizer):
    """Normalizes with the stains that `VahadaneExtractor` finds."""

    def __init__(self) -> None:
        super().__init__()
        self.extractor = VahadaneExtractor()


class ReinhardNormalizer(StainNormalizer):
    """Gives images a target's mean and deviation in 8-bit CIELAB (Reinhard et al., 2001).

    Attributes
    ----------
    target_means, target_stds
        As `get_mean_std` returns them.
    """

    def fit(self, target: ArrayLike) -> None:
        """Learn the target's statistics."""
        self.target_means, self.target_stds = self.get_mean_std(target)

    def transform(self, img: ArrayLike) -> Bytes:
        """Return the image with the target's statistics; a flat one is a `ZeroDivisionError`."""
        target = _shared.fitted(self, "target_means"), _shared.fitted(self, "target_stds")
        image = _family.rgb_bytes(img, drop_alpha=True)
        source = _family.lab_statistics(image)
        if min(source[1]) < _shared.LEAST_DEVIATION:
            raise _FlatImageError("the image is blank or grey, so it has no colours to match")
        return _family.recolor_lab(image, *_shared.reinhard_map(source, target))

    def get_mean_std(self, img: ArrayLike) -> tuple[_Triple, _Triple]:
        """Return the means and the deviations of L, a and b."""
        means, deviations = _family.lab_statistics(_family.rgb_bytes(img, drop_alpha=True))
        return tuple(means), tuple(deviations)

    @staticmethod
    def lab_split(img: ArrayLike) -> tuple[Planes, Planes, Planes]:
        """Return L (0..100), a and b, each as float32 of ``(height, width)``."""
        return _family.split_lab(_family.rgb_bytes(img, drop_alpha=True))

    @staticmethod
    def merge_back(chan1: ArrayLike, chan2: ArrayLike, chan3: ArrayLike) -> Bytes:
        """Undo `lab_split`."""
        return _family.merge_lab(chan1, chan2, chan3)


_WITHOUT_MATRIX = {
    "reinhard": ReinhardNormalizer,
    "ruifrok": RuifrokNormalizer,
    "macenko": MacenkoNormalizer,
    "vahadane": VahadaneNormalizer,
}


def get_normalizer(
    method_name: str, stain_matrix: ArrayLike | os.PathLike[str] | None = None
) -> StainNormalizer:
    """Return a new normalizer.

    Parameters
    ----------
    method_name
        ``"reinhard"``, ``"ruifrok"``, ``"macenko"``, ``"vahadane"`` or ``"custom"``.
    stain_matrix
        For ``"custom"`` alone: an array, or the path of a ``.npy`` or ``.csv`` file.
    """
    method = str(method_name).lower()
    if method != "custom" and method not in _WITHOUT_MATRIX:
        raise MethodNotSupportedError(
            f"method_name must be {', '.join(_WITHOUT_MATRIX)} or custom, not {method_name!r}"
        )
    if (method == "custom") == (stain_matrix is None):
        raise OptionError('pass stain_matrix with method_name="custom", and with no other method')
    if stain_matrix is None:
        return _WITHOUT_MATRIX[method]()
    return CustomNormalizer(load_stain_matrix(stain_matrix))
