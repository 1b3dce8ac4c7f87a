"""From CIELAB to colours."""

import numpy as np
import torch

from .... import _shared
from ... import _lab
from .._backend import TorchBackend, refuse_gradient


def lab2rgb(lab: torch.Tensor) -> torch.Tensor:
    """Undo `rgb2lab`, and clip the colours to 0..1. The result has its channels last."""
    refuse_gradient(lab)
    backend = TorchBackend()
    levels = backend.pixels(lab)
    return backend.attribute(_shared.run(_lab.to_rgb(levels), levels, np.float32), like=lab)
