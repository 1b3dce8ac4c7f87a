"""Random changes of concentrations."""

from .color_augmentation import perturb_stain_concentration, rgb_perturb_stain_concentration

__all__ = ["perturb_stain_concentration", "rgb_perturb_stain_concentration"]
