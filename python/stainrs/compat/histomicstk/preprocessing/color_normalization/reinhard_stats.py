"""The statistics of a target for Reinhard's method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..... import _options, slides
from ....._storage import PathLike
from .....estimators.tissue import tissue_mask
from ...._shared import Floats
from ... import _steps
from ..color_conversion.lab_mean_std import lab_mean_std
from ._slide_options import refuse_restyling

_TILE_SIZE = 256
#: Of a tile. Pixels are counted one by one, so sparse tiles do no harm.
_LEAST_TISSUE = 0.01
#: However small the fraction, so many tiles are read.
_FEWEST_TILES = 128
#: Microns per pixel at a magnification of 1.
_UNMAGNIFIED = 10


class ReinhardStats(NamedTuple):
    """The means and the deviations of l, alpha and beta."""

    Mu: Floats
    Sigma: Floats


def reinhard_stats_rgb(rgb_image: ArrayLike) -> ReinhardStats:
    """Return those of all an image's pixels."""
    return ReinhardStats(*lab_mean_std(rgb_image))


def reinhard_stats(
    slide_path: PathLike,
    sample_fraction: float,
    magnification: float | None = None,
    tissue_seg_mag: float = 1.25,
    invert_image: bool = False,
    style: object = None,
    frame: int | None = None,
    default_img_inversion: bool = False,
) -> ReinhardStats:
    """Return those of about this fraction of a slide's tissue, at full or this `magnification`.

    Tissue is what stainrs takes for it, so `tissue_seg_mag` has no effect.
    """
    refuse_restyling({"invert_image": invert_image, "style": style, "frame": frame})
    fraction = _options.number("sample_fraction", sample_fraction, 0, 1)
    mpp = magnification and _UNMAGNIFIED / _options.number("magnification", magnification)
    tiles = slides.Tiles(slide_path, _TILE_SIZE, mpp or None, min_tissue=_LEAST_TISSUE)
    wanted = max(round(fraction * len(tiles)), _FEWEST_TILES)
    counts, parts = [], []
    for index in sorted(np.random.default_rng(0).permutation(len(tiles))[:wanted].tolist()):
        image = tiles[index].image
        if (is_tissue := tissue_mask(image)).any():
            counts.append(is_tissue.sum())
            parts.append(lab_mean_std(image, ~is_tissue))
    if not parts:
        raise _steps.BlankImageError(f"{slide_path} shows no tissue")
    means, deviations = np.swapaxes(parts, 0, 1)
    mean = np.average(means, axis=0, weights=counts)
    variance = np.average(deviations**2 + (means - mean) ** 2, axis=0, weights=counts)
    return ReinhardStats(mean, np.sqrt(variance))
