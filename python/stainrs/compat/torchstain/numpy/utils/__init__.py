"""Helpers for arrays."""

from .lab2rgb import lab2rgb
from .rgb2lab import rgb2lab
from .split import cmerge, csplit, lab_merge, lab_split
from .stats import get_mean_std, standardize

__all__ = [
    "cmerge",
    "csplit",
    "get_mean_std",
    "lab2rgb",
    "lab_merge",
    "lab_split",
    "rgb2lab",
    "standardize",
]
