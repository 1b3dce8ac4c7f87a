"""Stands in for `histomicstk.preprocessing` 1.4.

Images are ``(height, width, 3)`` in 0..255, and stain matrices have one *column* for each stain.
`I_0` is the level of glass, as a number or one for each channel; None means 255. `mask_out` is
true where pixels are left out.

Examples
--------
>>> from stainrs.compat import histomicstk as htk
>>> from stainrs.datasets import synthetic_tissue
>>> deconvolution = htk.preprocessing.color_deconvolution
>>> image = synthetic_tissue(seed=1).image
>>> w = deconvolution.rgb_separate_stains_macenko_pca(image, 255)
>>> deconvolution.color_deconvolution(image, w, 255).Stains.shape
(256, 256, 3)
"""

from . import preprocessing

__all__ = ["preprocessing"]
