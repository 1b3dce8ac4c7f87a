"""Means and deviations, which arrays and tensors work out themselves."""

from typing import Any


def get_mean_std(I: Any) -> tuple[Any, Any]:
    """Return the mean and the standard deviation of all the values."""
    return I.mean(), I.std()


def standardize(x: Any, mu: Any, std: Any) -> Any:
    """Return how many deviations `x` lies from the mean."""
    return (x - mu) / std
