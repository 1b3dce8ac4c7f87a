"""Tissue masks, contrast, and stain matrices from files."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .... import _core, _options
from ....errors import ImageError, NoTissueError
from ....files.errors import reading
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats
from ._matrix_table import parse_matrix
from .exceptions import FileNotSupportedError

__all__ = ["contrast_enhancer", "get_luminosity_tissue_mask", "load_stain_matrix"]

#: Before tissue is looked for, this percentage of the samples is saturated at either end.
_STRETCH = 2
#: In bytes; a matrix takes about a hundred.
_LARGEST_TABLE = 100_000


class _NotUint8Error(ImageError, AssertionError):
    """tiatoolbox raises the second."""


def contrast_enhancer(img: Bytes, low_p: float = 2, high_p: float = 98) -> Bytes:
    """Return the image with these percentiles of all its samples moved to 0 and 255."""
    levels = np.ascontiguousarray(img)
    if levels.dtype != np.uint8:
        raise _NotUint8Error(f"Image should be uint8, not {levels.dtype}")
    low, high = _options.number("low_p", low_p, 0, 100), _options.number("high_p", high_p, 0, 100)
    result = np.empty_like(levels)
    _core.compat.stretch_contrast(levels.ravel(), low, high, result.ravel())
    return result


def get_luminosity_tissue_mask(img: ArrayLike, threshold: float) -> NDArray[np.bool_]:
    """Return where lightness, in 0..1, is below `threshold` once the contrast is enhanced.

    Raises `ValueError` if that is nowhere.
    """
    image = _family.rgb_bytes(img, drop_alpha=True)
    return _family.tissue_mask(image, threshold, NoTissueError, _STRETCH)


def load_stain_matrix(stain_matrix_input: ArrayLike | os.PathLike[str]) -> Floats:
    """Return an array as it is, or read a ``.npy`` or ``.csv`` file with a row for each stain."""
    if not isinstance(stain_matrix_input, str | os.PathLike):
        return np.asarray(stain_matrix_input)
    path = Path(stain_matrix_input)
    if path.suffix.lower() not in (".npy", ".csv"):
        raise FileNotSupportedError(f"a stain matrix is read from .npy or .csv, not from {path}")
    with path.open("rb") as file, reading(path):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(file), float)
        content = file.read(_LARGEST_TABLE + 1)
        if len(content) > _LARGEST_TABLE:
            raise ValueError("it is too large to be a stain matrix")
        # Only the numbers matter, and they are the same in every 8-bit encoding.
        return np.array(parse_matrix(content.decode("utf-8-sig", "replace")))
