"""Between a channels-first tensor and its planes."""

import torch

from ... import _lab


def csplit(I: torch.Tensor) -> list[torch.Tensor]:
    """Return a view of each channel."""
    return list(I.unbind())


def cmerge(I1: torch.Tensor, I2: torch.Tensor, I3: torch.Tensor) -> torch.Tensor:
    """Undo `csplit`."""
    return torch.stack((I1, I2, I3))


def lab_split(I: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Return L, a and b of what `rgb2lab` gives."""
    return _lab.to_units(*I.float())


def lab_merge(I1: torch.Tensor, I2: torch.Tensor, I3: torch.Tensor) -> torch.Tensor:
    """Undo `lab_split`."""
    return cmerge(*_lab.to_levels(I1, I2, I3))
