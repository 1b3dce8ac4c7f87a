"""Covariance."""

import torch


def cov(x: torch.Tensor) -> torch.Tensor:
    """Return the sample covariance of the rows."""
    return torch.atleast_2d(torch.cov(x))
