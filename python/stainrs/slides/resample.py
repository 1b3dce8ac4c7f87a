"""Smaller versions of tiles and slides."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .slide import Slide, tile_grid, tiles_across


def shrink(pixels: NDArray[Any], factor: int) -> NDArray[Any]:
    """Average squares of side `factor`; the last row and column may average fewer pixels."""
    return _resampled(pixels, lambda image: image.reduce(factor))


def resize(pixels: NDArray[Any], side: int) -> NDArray[Any]:
    """Bring pixels to a square of this `side`, averaging where they shrink."""
    factor = len(pixels) // side
    if pixels.shape[:2] != (factor * side, factor * side):
        return _resampled(
            pixels, lambda image: image.resize((side, side), Image.Resampling.BILINEAR)
        )
    return pixels if factor == 1 else shrink(pixels, factor)


def overview(slide: Slide, side: int, *, alpha: bool = False) -> NDArray[Any]:
    """Return the whole slide at one to two times `side`, from the smallest level that allows it.

    With `alpha` it is RGBA, and transparent where any part was never scanned.
    """
    level = max((i for i, shape in enumerate(slide.levels) if max(shape) >= side), default=0)
    height, width = slide.levels[level]
    factor = max(max(height, width) // side, 1)
    step = factor * tiles_across(1024, factor)
    opaque = np.iinfo(slide.dtype).max
    result = np.full((*tile_grid((height, width), factor), 3 + alpha), opaque, slide.dtype)
    for top, left in product(range(0, height, step), range(0, width, step)):
        pixels = slide.read(top, left, step, step, level=level, alpha=alpha)
        pixels[..., 3:] = np.where(pixels[..., 3:], opaque, 0)
        part = shrink(pixels, factor)
        place = result[top // factor :, left // factor :][: part.shape[0], : part.shape[1]]
        place[..., : part.shape[2]] = part
    if alpha:
        result[result[..., 3] < opaque] = 0
    return result


def _resampled(pixels: NDArray[Any], change: Callable[[Image.Image], Image.Image]) -> NDArray[Any]:
    if pixels.dtype == np.uint8:
        return np.asarray(change(Image.fromarray(pixels)))
    planes = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
    means = np.stack([np.asarray(change(Image.fromarray(plane))) for plane in planes], -1)
    return means if pixels.dtype.kind == "f" else np.rint(means).astype(pixels.dtype)
