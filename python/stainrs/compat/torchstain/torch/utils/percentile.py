"""Percentiles."""

import torch


def percentile(t: torch.Tensor, q: float) -> torch.Tensor:
    """Return the value whose rank is nearest to the `q`th percentile of all of `t`."""
    rank = round(float(q) / 100 * (t.numel() - 1))
    return torch.kthvalue(t.flatten(), rank + 1).values
