"""From colours to CIELAB."""

import torch

from .... import _shared
from ... import _lab
from .._backend import TorchBackend, refuse_gradient


def rgb2lab(rgb: torch.Tensor) -> torch.Tensor:
    """Return ``2.55 L``, ``a + 128`` and ``b + 128`` of colours in 0..1, channels first."""
    refuse_gradient(rgb)
    backend = TorchBackend()
    colors = backend.pixels(rgb)
    return backend.attribute(_shared.run_to_planes(_lab.from_rgb(colors), colors, 3), like=rgb)
