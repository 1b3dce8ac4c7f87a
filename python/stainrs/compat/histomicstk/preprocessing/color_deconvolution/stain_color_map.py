"""The stains of Ruifrok and Johnston (2001)."""

from .....profile.presets import PUBLISHED

stain_color_map = {name: list(stain) for name, stain in PUBLISHED["hed"].items()}
stain_color_map["null"] = [0.0, 0.0, 0.0]
