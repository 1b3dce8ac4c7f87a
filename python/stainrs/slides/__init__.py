"""Whole slides and Dask arrays: estimate, normalize and separate them in bounded memory."""

from .arrays import estimate_array, normalize_array
from .formats import is_slide, open_slide
from .normalized import NormalizedSlide
from .operations import estimate, normalize, read_target, separate
from .slide import MAX_SIDE, Slide
from .tiles import Tile, Tiles

__all__ = [
    "MAX_SIDE",
    "NormalizedSlide",
    "Slide",
    "Tile",
    "Tiles",
    "estimate",
    "estimate_array",
    "is_slide",
    "normalize",
    "normalize_array",
    "open_slide",
    "read_target",
    "separate",
]
