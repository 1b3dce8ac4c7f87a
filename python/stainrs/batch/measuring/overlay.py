"""A small picture of what was counted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...estimators.tissue import tissue_mask
from ...files.picture import Picture
from ...files.write import encode
from ...images.density import od_to_rgb, rgb_to_od
from ...images.inputs import Bits
from ...measurement import CHROMOGEN, FOREIGN, Assay
from ...profile import StainProfile
from ...separation import separate
from ...slides.slide import Slide, tiles_across
from .coverage import Runs

_LONGEST_SIDE = 1024
_NOT_COUNTED, _OUTSIDE, _NEGATIVE = (255, 255, 255), (190, 190, 190), (130, 180, 235)
_WEAK, _MODERATE, _STRONG = (250, 215, 60), (245, 135, 30), (190, 20, 30)


class Overlay:
    """Keeps a regular sample of a slide's pixels: averages would be judged otherwise than they."""

    def __init__(self, slide: Slide) -> None:
        self._bounds = slide.bounds
        self._step = tiles_across(max(slide.bounds[2:]), _LONGEST_SIDE)
        height, width = (tiles_across(side, self._step) for side in slide.bounds[2:])
        self._pixels = np.zeros((height, width, 3), slide.dtype)
        self._is_inside = np.zeros((height, width), bool)
        self._verdicts = np.zeros((height, width), np.uint8)

    def add(
        self,
        top: int,
        left: int,
        tile: NDArray[Any],
        verdicts: NDArray[np.uint8] | None,
        covered: list[Runs | None],
    ) -> None:
        """Take a tile, its verdicts, and what each region covers. Threads may add tiles at once."""
        is_inside = np.full(tile.shape[:2], None in covered)
        for runs in filter(None, covered):
            rectangle, mask = runs.mask()
            is_inside[rectangle] |= mask
        bounds, step = self._bounds, self._step
        top, left = top - bounds.top, left - bounds.left
        y, x = max(tiles_across(top, step), 0), max(tiles_across(left, step), 0)
        rows = slice(y * step - top, bounds.height - top, step)
        sample = rows, slice(x * step - left, bounds.width - left, step)
        height, width = is_inside[sample].shape
        self._pixels[y : y + height, x : x + width] = tile[sample]
        self._is_inside[y : y + height, x : x + width] = is_inside[sample]
        if verdicts is not None:
            self._verdicts[y : y + height, x : x + width] = verdicts[sample]

    def draw(self, assay: Assay, source: StainProfile, bits: Bits) -> bytes:
        """Return a PNG of the slide on white glass, beside the class of each pixel."""
        pixels, white = self._pixels, source.white
        stains = separate(pixels, assay.stains.with_white(white), channel_axis=-1, bits=bits)
        levels = np.searchsorted(assay.thresholds, stains.stain(assay.stain, units="log10"))
        positive = [_WEAK, _MODERATE, _STRONG][-len(assay.thresholds) :]
        classes = np.array([_NEGATIVE, *positive], np.uint8)[levels]
        is_tissue = tissue_mask(pixels, profile=source, channel_axis=-1)
        is_tissue = is_tissue & (self._verdicts != FOREIGN) | (self._verdicts == CHROMOGEN)
        classes[~self._is_inside] = _OUTSIDE
        classes[~is_tissue] = _NOT_COUNTED
        view = od_to_rgb(
            rgb_to_od(pixels, white=white, channel_axis=-1, bits=bits), channel_axis=-1
        )
        return bytes(encode(Picture(np.hstack([view, classes]), "png")))
