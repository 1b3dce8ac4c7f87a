"""Normalizers, augmenters and stain separation as PyTorch layers, on any device."""

from .layers import Recolor, Unmix

__all__ = ["Recolor", "Unmix"]
