"""Helpers for tensors."""

from .cov import cov
from .lab2rgb import lab2rgb
from .percentile import percentile
from .rgb2lab import rgb2lab
from .split import cmerge, csplit, lab_merge, lab_split
from .stats import get_mean_std, standardize

__all__ = [
    "cmerge",
    "cov",
    "csplit",
    "get_mean_std",
    "lab2rgb",
    "lab_merge",
    "lab_split",
    "percentile",
    "rgb2lab",
    "standardize",
]
