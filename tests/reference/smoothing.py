"""The default separation, for known stains, on whole arrays."""

from types import SimpleNamespace

import numpy as np
from scipy import ndimage

from .bayes import LEAST_NOISE

SIDE = 9
FINEST = np.outer([1, -2, 1], [1, -2, 1]) / 6


def window_mean(plane):
    return ndimage.uniform_filter(plane, SIDE, mode="constant")


def axes_of(vectors):
    """Density times these columns is the total concentration, the strongest hue and the weakest."""
    total = np.linalg.pinv(vectors).sum(axis=1)
    strongest = np.cross(np.linalg.eigh(vectors.T @ vectors)[1][:, 0], total)
    hues = np.array([strongest, np.cross(total, strongest)])
    return np.column_stack([total, *(hues / np.linalg.norm(hues, axis=1, keepdims=True))])


def deviation(hue, total):
    """From the ridge regression of `hue / total` on `total`, weighted by it, in each window."""
    weight = window_mean(total) + 1e-4
    mean, share = window_mean(total**2) / weight, window_mean(hue) / weight
    variance = window_mean(total**3) / weight - mean**2
    slope = (window_mean(hue * total) / weight - share * mean) / (variance + 2)
    return hue - total * (share + slope * (total - mean))


def variances(stains, squares, finest):
    """The noise, its correlation area, and each hue's prior variance and shrinkage."""
    weakest = squares[1] + LEAST_NOISE
    finest = np.clip(finest + LEAST_NOISE, weakest / 100, weakest)
    noise = weakest if stains < 3 else finest
    area = noise / finest
    prior = np.maximum(squares - noise, 0)
    return noise, area, prior, noise * area / (prior + noise * area)


def smooth(density, vectors, chromogens, mask=True):
    axes, stains = axes_of(vectors), len(vectors)
    unmix = np.linalg.inv(axes) @ np.linalg.pinv(vectors)
    used = mask & (density.min(axis=-1) <= 3)
    total, *hues = np.moveaxis(density @ axes, -1, 0)
    total = total.clip(0)

    deviations = np.array([deviation(hue * used, total * used) for hue in hues])
    finest = used * ndimage.convolve(deviations[1], FINEST, mode="constant") ** 2
    squares = np.array([window_mean(plane**2) for plane in deviations])
    *_, shrinkage = variances(stains, squares, window_mean(finest))
    shares = (np.dstack([total, *(hues - shrinkage * deviations)]) @ unmix).clip(0)
    overlap = (shares @ chromogens) * (shares @ ~chromogens) / 8
    shares *= 1 + chromogens * overlap[..., None] ** 2
    shares /= shares.sum(axis=-1, keepdims=True) + 1e-300

    pixels = max(used.sum(), 1)
    squares = (deviations**2).sum(axis=(1, 2)) / pixels
    noise, area, prior, shrinkage = variances(stains, squares, finest.sum() / pixels)
    doubts = [noise * axes[:, 0] @ axes[:, 0], *(prior * shrinkage)]
    return SimpleNamespace(
        concentrations=shares * total[..., None],
        beta=1 / noise,
        correlation_area=area,
        prior_variance=prior @ unmix[1:] ** 2,
        concentration_variance=doubts @ unmix**2,
    )
