"""Smaller versions of tiles and slides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .slide import Slide, tiles_across


def shrink(pixels: NDArray[Any], factor: int) -> NDArray[Any]:
    """Average squares of side `factor`; the last row and column may average fewer pixels."""
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).reduce(factor))
    planes = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
    means = np.stack([np.asarray(Image.fromarray(plane).reduce(factor)) for plane in planes], -1)
    return means if pixels.dtype.kind == "f" else np.rint(means).astype(pixels.dtype)


def overview(slide: Slide, side: int) -> NDArray[Any]:
    """Return the whole slide at one to two times `side`, from the smallest level that allows it."""
    level = max((i for i, shape in enumerate(slide.levels) if max(shape) >= side), default=0)
    height, width = slide.levels[level]
    factor = max(max(height, width) // side, 1)
    step = factor * tiles_across(1024, factor)
    return np.vstack([
        np.hstack([
            shrink(slide.read(top, left, step, step, level=level), factor)
            for left in range(0, width, step)
        ])
        for top in range(0, height, step)
    ])  # fmt: skip
