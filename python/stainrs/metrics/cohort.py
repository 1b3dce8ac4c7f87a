"""How constant colour is across images of different tissue."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options
from ..errors import NoTissueError
from ..estimators import as_estimator
from ..estimators.tissue import tissue_mask
from ..images.inputs import ImageLike, Images, each_input
from .images import FORMULAS, Formula, Scores, scores


class ColorConstancy(NamedTuple):
    """What `color_constancy` measured. Each array has one row for each image with tissue.

    Attributes
    ----------
    indices
        Where those images stood in the cohort.
    nmi
        Their normalized median intensities.
    colors
        The mean CIELAB colours of their tissue.
    color_differences
        How far each of those is from the target's, or from the cohort's mean.
    """

    indices: NDArray[np.intp]
    nmi: NDArray[np.float64]
    colors: NDArray[np.float64]
    color_differences: NDArray[np.float64]

    @property
    def nmi_sd(self) -> float:
        """The sample standard deviation of `nmi`; 0 for one image."""
        return float(self.nmi.std(ddof=1)) if len(self.nmi) > 1 else 0.0

    @property
    def nmi_cv(self) -> float:
        """The coefficient of variation of `nmi`: `nmi_sd` over the mean."""
        return self.nmi_sd and self.nmi_sd / float(self.nmi.mean())

    @property
    def color_difference(self) -> float:
        """The mean of `color_differences`."""
        return float(self.color_differences.mean())

    def __repr__(self) -> str:
        return (
            f"ColorConstancy(images={len(self.nmi)}, nmi_sd={self.nmi_sd:.4f}, "
            f"nmi_cv={self.nmi_cv:.4f}, color_difference={self.color_difference:.2f})"
        )


def normalized_median_intensity(
    image: ImageLike, *, mask: ImageLike | None = None, channel_axis: int | None = None
) -> Scores:
    """Return the tissue's median intensity over its 95th percentile (NMI).

    A pixel's intensity is the mean of its red, green and blue.

    Parameters
    ----------
    image
        An image or a batch.
    mask
        True where a pixel counts; by default `tissue_mask`.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Returns
    -------
    float or numpy.ndarray
        From 0 to 1; one value for each image of a batch.

    Raises
    ------
    NoTissueError
        If an image has no pixel to measure.

    Examples
    --------
    >>> image = np.full((10, 10, 3), (200, 100, 180), np.uint8)
    >>> image[:7] //= 2
    >>> normalized_median_intensity(image, mask=np.ones((10, 10), bool))
    0.5
    """
    images = Images(image, channel_axis)
    masks = _tissue(images, images.masks(mask))
    read = _core.metrics.intensities().at_bits(images.common_depth(images.masks(mask)))
    values = _core.metrics.normalized_median_intensity(images.pixels, read, masks)
    if None in values:
        raise NoTissueError(
            f"image {values.index(None)} has no tissue to measure; pass a mask, or use "
            "color_constancy, which leaves blank images out"
        )
    return scores(images, [value for value in values if value is not None])


def color_constancy(
    images: ImageLike | Iterable[ImageLike],
    *,
    mask: ImageLike | Iterable[ImageLike] | None = None,
    target: ImageLike | Iterable[ImageLike] | None = None,
    formula: Formula = "ciede2000",
    channel_axis: int | None = None,
) -> ColorConstancy:
    """Measure how much the tissue's intensity and colour vary across a cohort; lower is steadier.

    Parameters
    ----------
    images
        A batch, or an iterable that is read one image at a time. Blank images are left out.
    mask
        True where a pixel counts: one for all images or one for each; by default `tissue_mask`.
    target
        Images whose mean tissue colour the others are compared with; by default the cohort.
    formula
        ``"ciede2000"`` or ``"cie76"``.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Examples
    --------
    >>> import stainrs as sr
    >>> cohort = [sr.datasets.synthetic_tissue((64, 64), seed=seed).image for seed in range(4)]
    >>> steady = color_constancy(cohort)
    >>> cohort[0] = sr.od_to_rgb(2 * sr.rgb_to_od(cohort[0]))
    >>> steady.color_difference < color_constancy(cohort).color_difference
    True
    """
    _options.choice("formula", formula, FORMULAS)
    indices, nmi, colors = _measure("cohort", each_input(images, mask, channel_axis))
    targets = colors
    if target is not None:
        *_, targets = _measure("target", each_input(target, None, channel_axis))

    # Each colour is compared as an image of one pixel.
    pixels, as_is = colors[:, None, None], _core.metrics.unbounded()
    center = np.broadcast_to(targets.mean(axis=0), pixels.shape)
    differences = _core.metrics.mean_difference((pixels, as_is), (center, as_is), None, formula)
    return ColorConstancy(indices, nmi, colors, np.array(differences))


def _measure(
    role: str, inputs: Iterator[tuple[Images, NDArray[np.bool_] | None]]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Return the index, NMI and mean colour of each image that has tissue."""
    nmi: list[float | None] = []
    colors: list[list[float]] = []
    for images, given in inputs:
        masks, bits = _tissue(images, given), images.common_depth(given)
        read, to_lab = _core.metrics.intensities(), _core.metrics.to_lab()
        nmi += _core.metrics.normalized_median_intensity(images.pixels, read.at_bits(bits), masks)
        colors += _core.metrics.mean_lab(images.pixels, to_lab.at_bits(bits), masks)
    indices = np.flatnonzero([value is not None for value in nmi])
    if not indices.size:
        raise NoTissueError(f"none of the {len(nmi)} images of the {role} has tissue to measure")
    return indices, np.array([nmi[index] for index in indices]), np.array(colors)[indices]


def _tissue(images: Images, masks: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    if masks is not None:
        return masks
    found = tissue_mask(images.batch, channel_axis=-1)
    # A few specks of dust pass as tissue, and would weigh as much in a cohort as a full image.
    profiles = as_estimator("default").estimate_each(images)
    found[[profile.status == "blank" for profile in profiles]] = False
    return found
