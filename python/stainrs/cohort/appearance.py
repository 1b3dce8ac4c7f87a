"""The few numbers by which one input is compared with others."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..batch.inputs import Input
from ..batch.staining import pixels_of
from ..estimators import Estimator
from ..estimators.tissue import tissue_mask
from ..images.density import od_to_rgb, rgb_to_od
from ..profile import StainProfile
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.resample import overview, shrink

#: Quantiles that cut tissue into shades, from pale to dark. The darkest are few, like nuclei.
_SHADES = (0.5, 0.8, 0.95)
#: Tissue under this share of the mean density is left out: its hue depends on the white point.
_PALEST = 0.4
_TISSUE_SAMPLE = 1 << 14
_FEWEST_TISSUE_PIXELS = 100
_OVERVIEW_SIDE = 256
#: Pen covers areas, and noise does not: colours are means over squares of this side.
_PATCH_SIDE = 4
_MOST_COLOURS = 1024
#: The length of optical density below which a patch is glass.
_GLASS_DENSITY = 0.2


@dataclass(frozen=True)
class Appearance:
    """What an input looks like, on its own glass.

    Attributes
    ----------
    profile
        Its stains.
    shades
        The mean optical density of its tissue in each shade, or None if it is blank.
    colours
        A sample of all that is not glass, pen included, as one row of an image on white.
    """

    profile: StainProfile
    shades: NDArray[np.float64] | None
    colours: NDArray[np.uint8]


def appearance_of(item: Input, estimator: Estimator, effort: Effort) -> Appearance:
    """Read an image or slide, and describe it."""
    tiles = pixels_of(item, estimator, effort)
    profile = estimator.estimate(tiles, channel_axis=-1)
    if item.is_slide:  # its tiles were chosen to avoid pen
        with open_slide(item.path) as slide:
            whole = overview(slide, _OVERVIEW_SIDE)
    else:
        whole = tiles[0]
    shades = None if profile.status == "blank" else _shades(tiles, profile, estimator)
    return Appearance(profile, shades, _colours(whole, profile))


def _shades(
    tiles: Sequence[NDArray[Any]], profile: StainProfile, estimator: Estimator
) -> NDArray[np.float64] | None:
    samples = []
    for tile in tiles:
        pixels = _thinned(tile, _TISSUE_SAMPLE // len(tiles))
        is_tissue = tissue_mask(
            pixels, white=profile.white, reference=estimator.reference, channel_axis=-1
        )
        densities = rgb_to_od(pixels, white=profile.white, bits=profile.bits, channel_axis=-1)
        samples.append(densities.reshape(-1, 3).compress(is_tissue.ravel(), axis=0))
    densities = np.concatenate(samples)
    if len(densities) < _FEWEST_TISSUE_PIXELS:
        return None
    totals = np.einsum("pc->p", densities)
    order = np.argsort(totals)[np.count_nonzero(totals < _PALEST * totals.mean()) :]
    shades = np.split(densities.take(order, axis=0), [int(cut * len(order)) for cut in _SHADES])
    return np.array([np.ones(len(shade)) @ shade / len(shade) for shade in shades])


def _colours(image: NDArray[Any], profile: StainProfile) -> NDArray[np.uint8]:
    pixels = _thinned(image, _OVERVIEW_SIDE**2)
    densities = rgb_to_od(pixels, white=profile.white, bits=profile.bits, channel_axis=-1)
    # Not a number spreads to every patch that touches black or transparent padding.
    red, green, blue, *alpha = np.moveaxis(pixels, -1, 0) == 0
    densities[np.any([red & green & blue, *alpha], axis=0)] = np.nan
    patches = np.maximum(shrink(densities, _PATCH_SIDE).reshape(-1, 3), 0)
    stained = patches[np.linalg.norm(patches, axis=1) > _GLASS_DENSITY]
    chosen = stained[np.random.default_rng(0).permutation(len(stained))[:_MOST_COLOURS]]
    return od_to_rgb(chosen[None], channel_axis=-1)


def _thinned(image: NDArray[Any], pixels: int) -> NDArray[Any]:
    """Keep a regular grid of at least this many pixels."""
    step = max(isqrt(image.shape[0] * image.shape[1] // pixels), 1)
    return image[::step, ::step]
