"""Means and deviations."""

from ...numpy.utils.stats import get_mean_std, standardize

__all__ = ["get_mean_std", "standardize"]
