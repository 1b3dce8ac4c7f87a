"""The stains of Ruifrok and Johnston (2001)."""

from .....presets import _PRESETS

stain_color_map = {name: list(stain) for name, stain in _PRESETS["hed"].items()}
stain_color_map["null"] = [0.0, 0.0, 0.0]
