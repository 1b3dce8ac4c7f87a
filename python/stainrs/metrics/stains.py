"""How good stain vectors and separations are."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..errors import ProfileError, StainTypeError
from ..images.inputs import ImageLike, Images
from ..profile import StainProfile
from ..separation import Separation, comparison
from .images import Scores, scores


def vector_distance(
    p: StainProfile | ArrayLike, q: StainProfile | ArrayLike
) -> NDArray[np.float64]:
    """Return the Euclidean distance between each stain's two unit vectors, as in [1]_.

    Parameters
    ----------
    p, q
        Profiles, or ``(n_stains, 3)`` rows of any length. Stains are paired by name if both have
        the same names, and otherwise by row; so swapped stains count as far apart.

    Returns
    -------
    numpy.ndarray
        ``(n_stains,)``, in the order of `p`.

    References
    ----------
    .. [1] Hidalgo-Gavira et al., "Variational Bayesian blind color deconvolution of
       histopathological images", IEEE Transactions on Image Processing 29, 2020, Table II.

    Examples
    --------
    >>> vector_distance([[1, 0, 0], [0, 0, 1]], [[0, 2, 0], [0, 0, 2]]).round(3)
    array([1.414, 0.   ])
    """
    first, second = _paired(p, q)
    return np.asarray(np.linalg.norm(first - second, axis=1))


def vector_angle(p: StainProfile | ArrayLike, q: StainProfile | ArrayLike) -> NDArray[np.float64]:
    """Return the angle in degrees between each stain's two vectors, paired as by `vector_distance`.

    Examples
    --------
    >>> vector_angle([[1, 0, 0], [0, 0, 1]], [[1, 1, 0], [0, 0, 1]]).round(3)
    array([45.,  0.])
    """
    first, second = _paired(p, q)
    sine = np.linalg.norm(np.cross(first, second), axis=1)
    return np.asarray(np.degrees(np.arctan2(sine, (first * second).sum(axis=1))))


def reconstruction_error(
    image: ImageLike,
    model: Separation | StainProfile,
    *,
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
    bits: int | None = None,
) -> Scores:
    """Return the root mean square, over pixels and channels, of the density that stains leave.

    Parameters
    ----------
    image
        An image or a batch.
    model
        What `separate` made of it; or a profile, which is given its least-squares concentrations.
    mask
        True where a pixel counts.
    channel_axis
        Settles a shape that fits both channels first and channels last.
    bits
        How many bits uint16 images use; by default `bit_depth` finds out.

    Returns
    -------
    float or numpy.ndarray
        In natural-log units of density; one value for each image of a batch.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 64))
    >>> he, hdab = (reconstruction_error(image, sr.preset(name)) for name in ("he", "hdab"))
    >>> he < hdab
    True
    """
    images = Images(image, channel_axis, bits)
    masks = images.masks(mask)
    if isinstance(model, Separation):
        values, (density, explained) = model.concentrations, comparison(model, images)
        density = density.at_bits(_depth(images, model.profile, masks))
    elif isinstance(model, StainProfile):
        values, projection = images.pixels, np.linalg.pinv(model.vectors) @ model.vectors
        white, bits = _core.bits.white_at(model.white.tolist(), None), _depth(images, model, masks)
        density, explained = (
            _core.Pipeline.density(white, matrix.tolist()).at_bits(bits)
            for matrix in (np.eye(3), projection)
        )
    else:
        raise StainTypeError(
            f"model must be a Separation or a StainProfile, not {type(model).__name__}"
        )
    sides = (images.pixels, density), (values, explained)
    squares = _core.metrics.mean_difference(*sides, masks, "squared")
    return scores(images, [math.sqrt(square / 3) for square in squares])


def _depth(images: Images, profile: StainProfile, masks: NDArray[np.bool_] | None) -> int | None:
    """Return the one depth of a batch."""
    return max(filter(None, images.depths(profile, masks, strict=True)), default=None)


def _paired(
    p: StainProfile | ArrayLike, q: StainProfile | ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    first, second = (x if isinstance(x, StainProfile) else StainProfile(x) for x in (p, q))
    if first.n_stains != second.n_stains:
        raise ProfileError(
            f"{first.n_stains} stains cannot be compared with {second.n_stains}; pass the rows "
            "of profile.vectors that belong together"
        )
    if set(map(str.casefold, first.names)) != set(map(str.casefold, second.names)):
        return first.vectors, second.vectors
    return first.vectors, second.vectors[[second.index(name) for name in first.names]]
