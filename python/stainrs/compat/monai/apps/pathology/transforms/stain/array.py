"""Macenko's method, on one array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....... import _core, _options
from .......errors import ImageError, NoTissueError, StainTypeError
from ...... import _shared
from ......_shared import Bytes

__all__ = ["ExtractHEStains", "NormalizeHEStains"]

#: The stains of Macenko's first script, and their strengths.
TARGET_HE = ((0.5626, 0.2159), (0.7201, 0.8012), (0.4062, 0.5581))
MAX_CREF = (1.9705, 1.0308)
#: Tissue exceeds `beta` by this much; glass, whose density is zero, then never counts.
_MARGIN = 1e-6


class ExtractHEStains(_shared.ShowsOptions):
    """Finds two stains by the method of Macenko et al. (ISBI 2009).

    Parameters
    ----------
    tli
        The level of glass.
    alpha
        The stains lie at this percentile of the tissue's angles, from either end.
    beta
        Tissue has more than this density in every channel.
    max_cref
        Kept, but not used.
    """

    def __init__(
        self, tli: float = 240, alpha: float = 1, beta: float = 0.15, max_cref: ArrayLike = MAX_CREF
    ) -> None:
        self.tli = _options.number("tli", tli, 1)
        self.alpha = _options.number("alpha", alpha, 0, 100)
        self.beta = _options.number("beta", beta, -np.inf)
        self.max_cref = np.array(max_cref)

    def __call__(self, image: NDArray[Any]) -> NDArray[np.float32]:
        """Return unit columns, ``(3, 2)``. As in MONAI, the first has the less red for its blue."""
        pixels = _levels(image)
        tissue = _core.compat.Tissue(
            _convention(pixels, self.tli).density, pixels, least=self.beta + _MARGIN
        )
        if not len(tissue):
            raise NoTissueError("All pixels of the input image are below the absorbance threshold.")
        rows = tissue.macenko(self.alpha)
        if rows is None:
            raise NoTissueError("the image is blank or of one hue, so it shows no two stains")
        rows.sort(key=lambda stain: stain[0] / (stain[2] + np.finfo(np.float32).eps))
        return np.array(rows, np.float32).T


class NormalizeHEStains(_shared.ShowsOptions):
    """Redraws the stains that `ExtractHEStains` finds in a target's colours and strengths.

    Parameters
    ----------
    tli, alpha, beta
        As for `ExtractHEStains`.
    target_he, max_cref
        The target's stains, ``(3, 2)``, and the 99th percentiles of their concentrations.
    """

    def __init__(
        self,
        tli: float = 240,
        alpha: float = 1,
        beta: float = 0.15,
        target_he: ArrayLike = TARGET_HE,
        max_cref: ArrayLike = MAX_CREF,
    ) -> None:
        self.stain_extractor = ExtractHEStains(tli, alpha, beta, max_cref)
        self.tli = self.stain_extractor.tli
        self.target_he = np.array(target_he)
        self.max_cref = np.array(max_cref)

    def __call__(self, image: NDArray[Any]) -> Bytes:
        """Return the normalized image, as uint8."""
        stains = _shared.stain_rows(self.stain_extractor(image).T)
        pixels = _levels(image)
        if image.ndim != 3:
            raise ImageError(f"the image must be (height, width, 3), not {image.shape}")
        planes = _shared.run_to_planes(_convention(pixels, self.tli).unmix(stains, None), pixels, 2)
        gains = _shared.strength_gains(self.max_cref, _shared.strengths(planes))
        rows = _shared.scaled(_shared.stain_rows(np.transpose(self.target_he)), gains)
        draw = _core.compat.draw_bytes(_shared.padded(rows), self.tli / 255)
        return _shared.run(draw, planes.transpose(1, 2, 0), np.uint8)


def _levels(image: object) -> NDArray[Any]:
    if not isinstance(image, np.ndarray):
        raise StainTypeError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.shape[-1:] != (3,):
        raise ImageError(f"the image must have its 3 channels last, but is {image.shape}")
    array = _shared.samples(image)
    _shared.check_levels(array)
    return array if array.ndim == 3 else array.reshape(-1, 1, 3)


def _convention(pixels: NDArray[Any], glass: float) -> _core.compat.Convention:
    gain = _shared.full_scale(pixels) / glass
    return _core.compat.Convention(gain=gain, offset=1 / glass, floor=1e-6, least_density=0)
