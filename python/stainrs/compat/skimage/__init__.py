"""Stands in for the stain functions and matrices of scikit-image, which `color` holds."""

from .color import *  # noqa: F403
