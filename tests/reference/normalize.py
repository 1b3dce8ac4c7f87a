"""The normalizers' statistics and maps."""

from itertools import pairwise

import numpy as np
from skimage.color import lab2rgb, rgb2lab

from .density import from_fractions, least_squares, nonnegative, od_to_rgb, rgb_to_od, to_fractions

LEVELS = [0.005, 0.03, 0.08, 0.16, 0.26, 0.38, 0.5, 0.62, 0.74, 0.84, 0.92, 0.97, 0.995]


def published(image, source, target, solve):
    amounts = {"least_squares": least_squares, "nonnegative": nonnegative}[solve](
        rgb_to_od(image, source.white), source.vectors
    )
    density = amounts * (target.strength / source.strength) @ target.vectors
    return od_to_rgb(density, target.white, image.dtype)


def ramp(values, start, end):
    t = np.clip((values - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def tones(density):
    """Light, dark, darkest, blue and the seven extremes, of pixels that are all plain H&E."""

    def mean(weights, values=density):
        return np.average(values, axis=0, weights=weights)

    level, (red, green, blue) = density.mean(axis=1), density.T
    typical = np.exp(mean(ramp(level, 0.015, 0.08), np.log(level)))
    tissue = ramp(level, 0.015, 0.08) * ramp(level / typical, 0.3, 0.55)
    weights = (
        tissue / (1 + (np.minimum(green - 2 * red, 2.5 * (blue - red)).clip(0) / 0.85) ** 6) ** 2
    )
    usual = mean(weights)
    score = np.log(np.maximum((red / usual[0] - 0.2 * green / usual[1]) / 0.8, 0) + 0.7)
    score -= mean(weights, score)
    score, cut = score / (np.sqrt(mean(weights, score**2)) + 1e-3), 0.3
    for _ in range(2):
        dark = weights * ramp(score, cut - 0.3, cut + 0.3)
        low, high = mean(weights - dark, score), mean(dark, score)
        cut = low + 0.45 * (high - low)
    classes = [(weights - dark, low, -0.2), (dark, high, 0.6), (dark, high, 3)]
    found = [mean(own * np.exp(lean * np.minimum(score - mid, 2))) for own, mid, lean in classes]
    purity = ramp((red - blue) / (3 * level), 0, 0.2)
    bluish = ramp(red - blue, 0, 0.2) * purity**2
    lead = level / (1.4 * np.exp(mean(bluish, np.log(level))))
    found.append(mean(bluish * lead**2 / (lead**6 + 2)))
    chroma = np.exp(-density) @ np.array([[0.8, -1.25, 0.45], [0.3, 0.7, -1]]).T
    for angle in np.arange(6) * np.pi / 3:
        reach = (chroma - mean(tissue, chroma)) @ [np.cos(angle), np.sin(angle)]
        found.append(mean(tissue * np.maximum(reach, 1e-4) ** 4))
    found.append(mean(tissue * np.maximum(green - (red + blue) / 2, 1e-4) ** 4))
    return np.array(found)


def curve(values, inputs, outputs, last_slope, steepest):
    """Follow the points from the origin, with slopes from 1 / steepest to steepest."""
    knots, height, slopes = np.maximum.accumulate([0, *inputs]), 0, []
    for (start, end), wanted in zip(pairwise(knots), outputs, strict=True):
        slope = (wanted - height + 1e-9) / (end - start + 1e-9)
        slopes.append(np.clip(slope, 1 / steepest, steepest))
        height += slopes[-1] * (end - start)
    heights = np.cumsum([0, *(slopes * np.diff(knots))])
    beyond = np.clip(last_slope, 1 / steepest, steepest) * np.maximum(values - knots[-1], 0)
    return np.interp(values, knots, heights) + slopes[0] * np.minimum(values, 0) + beyond


def matched(image, source, target):
    """The default method, between H&E images with nuclei whose colours need no confining."""
    (own, own_glass), (wanted, glass) = _landmarks(source), _landmarks(target)
    own_lengths, lengths = (np.linalg.norm(x, axis=1, keepdims=True) for x in (own, wanted))
    gains = lengths / own_lengths
    least = min(gains[0] * (own_lengths[0] / own_lengths[1]) ** 0.5, lengths[2] / own_lengths[1])
    gains[1] = max(gains[1], least)
    gains[2] = np.sqrt(gains[1] * gains[2])
    gain = np.sqrt(gains[0, 0] * gains[1, 0])
    before, after = (own / own_lengths)[:2], (wanted / lengths)[:2]
    spreads = [np.sum(np.diff(pair, axis=0) ** 2) for pair in (before, after)]
    ridge = (0.002 + max(spreads[1] - spreads[0], 0)) * np.eye(3)
    matrix = gain * np.linalg.solve(before.T @ before + ridge, before.T @ after + ridge)
    ridge = 0.04 * np.eye(3)
    pulls = before.T @ (after * gains[:2]) + ridge @ matrix
    matrix = np.linalg.solve(before.T @ before + ridge, pulls)

    goals = _waypoints(wanted / lengths * own_lengths * gains, glass)
    reading = np.array([0.95, 0.05, 0])

    toe = min(1 / np.linalg.norm(matrix, axis=0).max(), 1)
    points, density = (
        x - (1 - toe) * np.minimum(x, 0.02)
        for x in (_waypoints(own, own_glass), rgb_to_od(image, source.white))
    )
    knots, shifts = np.maximum.accumulate([0.02 * toe, *points[1:] @ reading]), [np.zeros(3)]
    for needed, width in zip((goals - points @ matrix)[1:], np.diff(knots), strict=True):
        most = 5 * gain * width
        shifts.append(shifts[-1] + np.clip(needed - shifts[-1], -most / 6, most))
    path = [np.interp(density @ reading, knots, channel) for channel in np.transpose(shifts)]
    return od_to_rgb(density @ matrix + np.stack(path, axis=-1), target.white, image.dtype)


def _landmarks(profile):
    glass = np.clip(-np.log(profile.white), 0, 0.15)
    light, dark, darkest, _ = profile.native.tones[0] + glass
    tail = (darkest[0] / dark[0] / 1.55) ** 0.45
    return np.array([light * tail, dark / tail, darkest]), glass


def _waypoints(landmarks, glass):
    pale = np.maximum(0.65 * landmarks[0] - glass, (landmarks[0] - glass) / 4)
    return np.array([np.zeros(3), pale, *(landmarks - glass)])


def reinhard(image, source, target):
    (mean, deviation), (new_mean, new_deviation) = source.statistics, target.statistics
    white, new_white = rgb2lab(np.array([source.white, target.white]))
    glass_from, lab = white[0] - 2.5, rgb2lab(to_fractions(image))
    tissue = np.minimum(lab, [glass_from - 7.5, np.inf, np.inf])
    tissue = (tissue - mean) * np.clip(new_deviation / deviation, 0.2, 5) + new_mean
    tissue[..., 0] = np.minimum(tissue[..., 0], new_white[0] - 2.5)
    glass = np.maximum(lab, [glass_from, -np.inf, -np.inf]) + new_white - white
    weight = np.clip((glass_from - lab[..., :1]) / 7.5, 0, 1)
    return from_fractions(lab2rgb(glass + weight * (tissue - glass)), image.dtype)


def histogram(image, source, target):
    channels = []
    for c, values in enumerate(np.moveaxis(to_fractions(image), -1, 0)):
        white, new_white = source.white[c], target.white[c]
        inputs = np.maximum([0, *(white - source.statistics[::-1, c])], 0.03)
        outputs = np.maximum([0, *(new_white - target.statistics[::-1, c])], 0.03)
        last_slope = (new_white - outputs[-1]) / (white - inputs[-1])
        channels.append(new_white - curve(white - values, inputs, outputs, last_slope, 12))
    return from_fractions(np.stack(channels, axis=-1), image.dtype)
