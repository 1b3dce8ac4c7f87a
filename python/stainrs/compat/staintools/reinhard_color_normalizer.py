"""Normalization by colour statistics."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _shared
from .. import _staintools_family as _family
from .._shared import Bytes, Floats, Planes
from .preprocessing.input_validation import checked

type _Triple = tuple[Floats, ...]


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
        image = checked(I, drop_alpha=True)
        gains, offsets = _shared.reinhard_map(_family.lab_statistics(image), target)
        return _family.recolor_lab(image, gains, offsets)

    def get_mean_std(self, I: Bytes) -> tuple[_Triple, _Triple]:
        """Return the means and the deviations of L, a and b, each an array of ``(1, 1)``."""
        statistics = _family.lab_statistics(checked(I, drop_alpha=True))
        means, deviations = np.array(statistics).reshape(2, 3, 1, 1)
        return tuple(means), tuple(deviations)

    @staticmethod
    def lab_split(I: Bytes) -> tuple[Planes, Planes, Planes]:
        """Return L (0..100), a and b, each as float32 of ``(height, width)``."""
        return _family.split_lab(checked(I, drop_alpha=True))

    @staticmethod
    def merge_back(I1: ArrayLike, I2: ArrayLike, I3: ArrayLike) -> Bytes:
        """Undo `lab_split`."""
        return _family.merge_lab(I1, I2, I3)


def _floats(owner: object, name: str) -> list[float]:
    values: list[float] = np.asarray(_shared.fitted(owner, name), float).ravel().tolist()
    return values
