"""Random concentrations of Macenko's stains, for tensors."""

from collections.abc import Sequence

import torch

from ..._augmentor import MacenkoAugmentor
from .._backend import TorchBackend


class TorchMacenkoAugmentor(MacenkoAugmentor):
    """Takes tensors of ``(3, height, width)`` in 0..255."""

    conventions = TorchBackend()

    @staticmethod
    def random_uniform(shape: Sequence[int], low: float, high: float) -> torch.Tensor:
        """Return draws between the bounds, from PyTorch's global generator."""
        return high - torch.rand(tuple(shape)) * (high - low)
