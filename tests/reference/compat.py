"""The conventions of other tools."""

import itertools

import numpy as np

_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)


def staintools_density(image):
    return np.maximum(-np.log(np.maximum(image.reshape(-1, 3), 1) / 255), 1e-6)


def torchstain_density(image, white=240):
    return -np.log((image.reshape(-1, 3) + 1.0) / white)


def truncated(density, shape, white=255):
    return np.minimum(white * np.exp(-density), 255).astype(np.uint8).reshape(shape)


def macenko(density, percentile):
    axes = np.linalg.eigh(np.cov(density.T))[1].T[[2, 1]]
    axes[0] *= np.sign(axes[0].sum())
    along, across = axes @ density.T
    angles = np.percentile(np.arctan2(across, along), [percentile, 100 - percentile])
    rows = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes
    return rows[np.argsort(-rows[:, 0])]


def byte_lab(image):
    """CIELAB in 8-bit levels, with the roundings of OpenCV's integer arithmetic."""
    x = image / 255
    light = np.rint(2040 * np.where(x > 0.04045, ((x + 0.055) / 1.055) ** 2.4, x / 12.92))
    weights = np.rint(4096 * _XYZ / _XYZ.sum(axis=1, keepdims=True))
    xyz = np.floor(light @ weights.T / 4096 + 0.5) / 2040
    roots = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29)
    x, y, z = np.moveaxis(roots, -1, 0)
    return np.rint(np.stack([296 * y - 40.8, 500 * (x - y) + 128, 200 * (y - z) + 128], axis=-1))


def stretched(image, percentile):
    low, high = np.percentile(image, [percentile, 100 - percentile])
    return (((image - low) / (high - low)).clip(0, 1) * 255).astype(np.uint8)


def sda(image, glass):
    return np.maximum(255 * np.log(glass / np.maximum(image, 1e-10)) / np.log(glass), 0)


def ruderman(image):
    cones = [[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]]
    long, medium, short = np.log(np.maximum(np.inner(cones, image), np.spacing(1)))
    channels = [long + medium + short, long + medium - 2 * short, long - medium]
    return np.stack(channels, axis=-1) / np.sqrt([3, 6, 2])


def hsi(image):
    red, green, blue = np.moveaxis(image.astype(float), -1, 0)
    hue = np.angle(2 * red - green - blue + 1j * np.sqrt(3) * (green - blue)) / (2 * np.pi) % 1
    mean = image.mean(axis=-1)
    return np.stack([hue, (mean - image.min(axis=-1)) / np.maximum(mean, 1e-10), mean], axis=-1)


def uncentred_macenko(density, least, shares):
    """The two stains, first the one that absorbs more red."""
    axes = np.linalg.svd(density, full_matrices=False).Vh[:2]
    axes *= np.sign(axes[:, :1])
    along, across = axes @ density.T
    angles = np.sort(np.arctan2(across, along)[np.hypot(along, across) > least])
    ends = angles[np.minimum(np.multiply(shares, len(angles)) + 0.5, len(angles) - 1).astype(int)]
    return (np.column_stack([np.cos(ends), np.sin(ends)]) @ axes)[::-1]


def xu(density, start, beta):
    start = stains = start / np.linalg.norm(start, axis=1, keepdims=True)
    for _ in range(30):
        amounts = _nonnegative(stains @ stains.T + beta, density @ stains.T)
        gram = amounts.T @ amounts + density.max() ** 2 * np.eye(len(start))
        stains = _nonnegative(gram, density.T @ amounts).T if amounts.any(axis=0).all() else start
    return stains / np.linalg.norm(stains, axis=1, keepdims=True)


def _nonnegative(gram, products):
    """For each row, the best of the solutions on each subset of the stains that is not negative."""
    best, least = np.zeros_like(products), np.zeros(len(products))
    for subset in map(np.array, itertools.product([False, True], repeat=len(gram))):
        solution = np.zeros_like(products)
        solution[:, subset] = products[:, subset] @ np.linalg.inv(gram[subset][:, subset])
        cost = -(solution * products).sum(axis=1)
        is_better = (solution >= 0).all(axis=1) & (cost < least)
        best[is_better], least[is_better] = solution[is_better], cost[is_better]
    return best
