"""Colour spaces, stain separation, normalization and augmentation."""

from . import augmentation, color_conversion, color_deconvolution, color_normalization

__all__ = ["augmentation", "color_conversion", "color_deconvolution", "color_normalization"]
