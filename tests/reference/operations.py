"""An executor of pipelines that knows only their operations, in double precision."""

import itertools

import numpy as np
from skimage.color import hsv2rgb, rgb2hsv


def run(pipeline, fractions):
    """What `pipeline` makes of `(..., 3)` fractions of full scale."""
    x = original = fractions.clip(0, 1) if pipeline.input == "intensity" else fractions
    for operation in pipeline.operations:
        kind = operation.pop("kind")
        numbers = {name: np.asarray(value) for name, value in operation.items()}
        if kind == "keep_black":
            x = np.where(original.max(-1, keepdims=True) < numbers["level"], 0, x)
        else:
            x = OPERATIONS[kind](x, **numbers)
    return x.clip(0, 1) if pipeline.output == "intensity" else x


def curves(x, offset, slope, knots, bends):
    return offset + slope * x + (bends * np.minimum(x[..., None, :], knots)).sum(-2)


def path(x, matrix, offset, reading, starts, widths, steps):
    shares = (((x @ reading)[..., None] - starts) / widths).clip(0, 1)
    return x @ matrix + offset + shares @ steps.reshape(-1, 3)


def power(x, knee, top, toe, inner, exponent, outer):
    base = np.polyval(inner, x.clip(knee, top))
    return np.where(x > knee, np.polyval(outer, base**exponent), np.polyval(toe, x))


def non_negative(x, stains, cosines):
    """Try every set of stains that could be present, and keep the nearest feasible solution."""
    gram = np.array([[1, *cosines[[2, 1]]], [cosines[2], 1, cosines[0]], [*cosines[[1, 0]], 1]])
    gram, x = gram[:stains, :stains], x[..., :stains]
    best, least = np.zeros((*x.shape[:-1], 3)), ((x @ gram) * x).sum(-1)
    for count in range(1, stains + 1):
        for present in map(list, itertools.combinations(range(stains), count)):
            own = np.zeros_like(x)
            own[..., present] = x @ gram[:, present] @ np.linalg.inv(gram[present][:, present])
            distance = (((own - x) @ gram) * (own - x)).sum(-1)
            is_better = (own >= 0).all(-1) & (distance < least)
            best[is_better, :stains], least = own[is_better], np.where(is_better, distance, least)
    return best


def hsv(x, turn, saturation, value):
    h, s, v = np.moveaxis(rgb2hsv(x), -1, 0)
    return hsv2rgb(np.stack([(h + turn) % 1, s * saturation, v * value], -1).clip(0, 1))


def fade(roots, gain, offset, glass_shift, glass_from, width):
    x, y, z = np.moveaxis(roots, -1, 0)
    tissue = np.stack([np.minimum(y, glass_from - width), x - y, y - z], -1) * gain + offset
    tissue[..., 0] = np.minimum(tissue[..., 0], glass_from + glass_shift[0])
    glass = np.stack([np.maximum(y, glass_from), x - y, y - z], -1) + glass_shift
    weight = ((glass_from - y) / width).clip(0, 1)[..., None]
    light, a, b = np.moveaxis(glass + weight * (tissue - glass), -1, 0)
    return np.stack([light + a, light, light - b], -1)


def masked(x, gain, offset):
    return np.where(x[..., 2:] > 0, x, x * [*gain, 1] + [*offset, 0])


OPERATIONS = {
    "affine": lambda x, matrix, offset: x @ matrix + offset,
    "clamp": lambda x, low, high: x.clip(low, high),
    "log": lambda x, floor: np.log(np.maximum(x, floor)),
    "exp2": lambda x: np.exp2(x.clip(-100, 100)),
    "curves": curves,
    "path": path,
    "power": power,
    "round": lambda x, steps, shift, step: np.floor(x * steps + shift) * step,
    "non_negative": non_negative,
    "hsv": hsv,
    "fade": fade,
    "masked": masked,
}
