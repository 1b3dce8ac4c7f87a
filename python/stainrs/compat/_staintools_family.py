"""What StainTools has handed down to tiatoolbox and stain-mixup.

White is 255, tissue is what is dark in OpenCV's 8-bit CIELAB, and images are uint8 and
channels last.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core, _options
from ..errors import ImageError, NoTissueError
from . import _shared
from ._shared import Bytes, Floats, Planes, Statistics

#: The weight of the concentrations in the lasso.
SPARSITY = 0.01


def convention(gain: float = 1) -> _core.compat.Convention:
    """Return the density of samples of which `gain` makes fractions of white."""
    return _core.compat.Convention(gain=gain, floor=1 / 255, least_density=1e-6)


CONVENTION = convention()
_DENSITY = CONVENTION.density
_IDENTITY = np.eye(3).tolist()

# An 8-bit level is a unit of CIELAB times the first, plus the second.
_LEVELS_PER_UNIT = (2.55, 1.0, 1.0)
_LEVEL_OF_ZERO = (0.0, 128.0, 128.0)
_LAB_LEVELS = _core.compat.to_byte_lab((1, 1, 1), (0, 0, 0))
_LAB_UNITS = _core.compat.to_byte_lab((1 / 2.55, 1, 1), (0, -128, -128))


def rgb_bytes(image: ArrayLike, *, drop_alpha: bool = False) -> Bytes:
    """Return an image of levels 0..255, of any dtype, as contiguous uint8 RGB."""
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] not in ((3, 4) if drop_alpha else (3,)):
        raise ImageError(f"the image must be RGB, (height, width, 3), not {array.shape}")
    _shared.check_levels(array)
    return np.ascontiguousarray(array[..., :3], np.uint8)


def to_density(levels: ArrayLike) -> Floats:
    """Return the density of each level."""
    array = _shared.samples(levels)
    pipeline = convention(_shared.full_scale(array) / 255).project(_IDENTITY)
    return _shared.run_on_values(pipeline, array, np.float64)


def from_density(density: ArrayLike) -> Bytes:
    """Return the level of each density."""
    array = _shared.samples(density)
    rows = _shared.scaled(_IDENTITY, [_shared.full_scale(array)] * 3)
    return _shared.run_on_values(_core.compat.draw_bytes(rows, 1), array, np.uint8)


def tissue_mask(
    image: Bytes, threshold: float, blank: type[NoTissueError], stretch: float | None = None
) -> NDArray[np.bool_]:
    """Return where `image` is darker than `threshold`; raise `blank` if that is nowhere."""
    mask = np.empty(image.shape[:2], bool)
    threshold = _options.number("luminosity_threshold", threshold)
    _core.compat.darker_than(image, threshold, stretch, mask)
    if not mask.any():
        raise blank(f"Empty tissue mask computed: no pixel has a lightness below {threshold:g}")
    return mask


def macenko(
    image: Bytes, mask: NDArray[np.bool_], percentile: float, blank: type[NoTissueError]
) -> Floats:
    """Return Macenko's stain matrix of the masked pixels; raise `blank` if they are of one hue."""
    percentile = _options.number("angular_percentile", percentile, 0, 100)
    rows = _core.compat.Tissue(_DENSITY, image, mask).macenko(percentile)
    if rows is None:
        raise blank("the image is blank or of one hue, so it shows no two stains")
    return np.array(rows)


def vahadane(image: Bytes, mask: NDArray[np.bool_], sparsity: float) -> Floats:
    """Return Vahadane's stain matrix of the masked pixels."""
    sparsity = _options.number("the regularizer", sparsity)
    return np.array(_core.compat.Tissue(_DENSITY, image, mask).vahadane(sparsity))


def concentrations(
    image: Bytes, matrix: ArrayLike, sparsity: float | None, dtype: Any = np.float64
) -> NDArray[Any]:
    """Return ``(height * width, n_stains)``: lasso with a `sparsity`, else least squares."""
    rows = _shared.stain_rows(matrix)
    result = _shared.run(CONVENTION.unmix(rows, sparsity), image, dtype, len(rows))
    return result.reshape(-1, len(rows))


class MatrixNormalizer(_shared.ShowsOptions):
    """Redraws an image's concentrations with the target's stain matrix, at the target's strength.

    Attributes
    ----------
    extractor
        Gives each image's stain matrix.
    sparsity
        That of the lasso, or None for least squares.
    stain_matrix_target, stain_matrix_target_RGB
        The target's stains as rows of density and of 8-bit colour, ``(n_stains, 3)``.
    target_concentrations
        ``(height * width, n_stains)``.
    maxC_target
        Their 99th percentiles, ``(1, n_stains)``.
    """

    extractor: Any
    sparsity: float | None = None

    def learn(self, target: Bytes) -> None:
        """Set the attributes from a checked target."""
        matrix, planes = self._separate(target)
        self.stain_matrix_target = matrix
        self.target_concentrations = planes.reshape(len(planes), -1).T.astype(np.float64)
        self.maxC_target: Floats | None = np.array([_shared.strengths(planes)])
        self.stain_matrix_target_RGB = from_density(matrix)

    def redraw(self, image: Bytes) -> Bytes:
        """Return a checked image in the target's stains."""
        target_strengths = _shared.fitted(self, "maxC_target")
        _, planes = self._separate(image)
        gains = _shared.strength_gains(target_strengths, _shared.strengths(planes))
        rows = _shared.scaled(_shared.stain_rows(self.stain_matrix_target), gains)
        draw = _core.compat.draw_bytes(_shared.padded(rows), 1)
        return _shared.run(draw, planes.transpose(1, 2, 0), np.uint8)

    def _separate(self, image: Bytes) -> tuple[Floats, Planes]:
        matrix = self.extractor.get_stain_matrix(image)
        rows = _shared.stain_rows(matrix)
        unmix = CONVENTION.unmix(rows, self.sparsity)
        return matrix, _shared.run_to_planes(unmix, image, len(rows))


def lab_statistics(image: Bytes) -> Statistics:
    """Return the means and deviations of L, a and b."""
    means, deviations = _core.compat.moments(_LAB_LEVELS, image)
    return (
        [(means[c] - _LEVEL_OF_ZERO[c]) / _LEVELS_PER_UNIT[c] for c in range(3)],
        [deviations[c] / _LEVELS_PER_UNIT[c] for c in range(3)],
    )


def recolor_lab(image: Bytes, gains: Sequence[float], offsets: Sequence[float]) -> Bytes:
    """Return the image whose L, a and b are those of `image` times `gains`, plus `offsets`."""
    shifts = [
        offsets[c] * _LEVELS_PER_UNIT[c] + (1 - gains[c]) * _LEVEL_OF_ZERO[c] for c in range(3)
    ]
    pipeline = _LAB_LEVELS.then(_core.compat.render_byte_lab(gains, shifts))
    return _shared.run(pipeline, image, np.uint8)


def split_lab(image: Bytes) -> tuple[Planes, Planes, Planes]:
    """Return L, a and b as float32 planes."""
    lightness, a, b = _shared.run_to_planes(_LAB_UNITS, image, 3)
    return lightness, a, b


def merge_lab(lightness: ArrayLike, a: ArrayLike, b: ArrayLike) -> Bytes:
    """Return the image of these planes of L, a and b."""
    if np.ndim(a) != 2 or not np.shape(lightness) == np.shape(a) == np.shape(b):
        raise ImageError("L, a and b must be three planes of the same height and width")
    planes = np.array([lightness, a, b], np.float32)
    render = _core.compat.render_byte_lab(_LEVELS_PER_UNIT, _LEVEL_OF_ZERO)
    return _shared.run(render, planes.transpose(1, 2, 0), np.uint8)
