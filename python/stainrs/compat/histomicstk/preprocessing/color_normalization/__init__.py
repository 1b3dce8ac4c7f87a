"""Normalization, and the statistics of a target."""

from .background_intensity import background_intensity
from .deconvolution_based_normalization import deconvolution_based_normalization
from .reinhard import reinhard
from .reinhard_stats import reinhard_stats, reinhard_stats_rgb

__all__ = [
    "background_intensity",
    "deconvolution_based_normalization",
    "reinhard",
    "reinhard_stats",
    "reinhard_stats_rgb",
]
