"""Colour spaces. Results are float64."""

from .lab_mean_std import lab_mean_std
from .lab_to_rgb import lab_to_rgb
from .od_to_rgb import od_to_rgb
from .rgb_to_hsi import rgb_to_hsi
from .rgb_to_lab import rgb_to_lab
from .rgb_to_od import rgb_to_od
from .rgb_to_sda import rgb_to_sda
from .sda_to_rgb import sda_to_rgb

__all__ = [
    "lab_mean_std",
    "lab_to_rgb",
    "od_to_rgb",
    "rgb_to_hsi",
    "rgb_to_lab",
    "rgb_to_od",
    "rgb_to_sda",
    "sda_to_rgb",
]
