"""The operations of `stainrs.pipelines` on tensors.

Each works on three planes, element by element, so that a compiler fuses them into one kernel and
autocast leaves them alone. A number is a float, or ``(batch, 1, 1)`` with one for each image.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

type Planes = list[Tensor]

#: Keeps the hue of grey, and its gradient, finite.
_TINY = 1e-9


def run(operations: Sequence[dict[str, Any]], planes: Planes) -> Planes:
    """Return what `operations` make of the red, green and blue `planes`."""
    red, green, blue = planes
    for operation in operations:
        numbers = {name: value for name, value in operation.items() if name != "kind"}
        if operation["kind"] == "keep_black":
            is_black = red.maximum(green).maximum(blue) < numbers["level"]
            planes = [x.masked_fill(is_black, 0) for x in planes]
        else:
            planes = OPERATIONS[operation["kind"]](planes, **numbers)
    return planes


def _dot(x: Planes, weights: Any) -> Tensor:
    return x[0] * weights[0] + x[1] * weights[1] + x[2] * weights[2]


def _affine(x: Planes, matrix: Any, offset: Any) -> Planes:
    return [_dot(x, [row[c] for row in matrix]) + offset[c] for c in range(3)]


def _clamp(x: Planes, low: Any, high: Any) -> Planes:
    return [plane.clamp(low, high) for plane in x]


def _log(x: Planes, floor: Any) -> Planes:
    return [x[c].clamp(min=floor[c]).log() for c in range(3)]


def _exp2(x: Planes) -> Planes:
    return [plane.clamp(max=100).exp2() for plane in x]


def _curves(x: Planes, offset: Any, slope: Any, knots: Any, bends: Any) -> Planes:
    result = [x[c] * slope[c] + offset[c] for c in range(3)]
    for knot, bend in zip(knots, bends, strict=True):
        result = [result[c] + x[c].clamp(max=knot[c]) * bend[c] for c in range(3)]
    return result


def _path(
    x: Planes, matrix: Any, offset: Any, reading: Any, starts: Any, widths: Any, steps: Any
) -> Planes:
    position, result = _dot(x, reading), _affine(x, matrix, offset)
    for start, width, step in zip(starts, widths, steps, strict=True):
        share = ((position - start) / width).clamp(0, 1)
        result = [result[c] + share * step[c] for c in range(3)]
    return result


def _power(
    x: Planes, knee: Any, top: Any, toe: Any, inner: Any, exponent: Any, outer: Any
) -> Planes:
    def of_plane(plane: Tensor) -> Tensor:
        curve = (plane.clamp(knee, top) * inner[0] + inner[1]) ** exponent * outer[0] + outer[1]
        return torch.where(plane > knee, curve, plane * toe[0] + toe[1])

    return [of_plane(plane) for plane in x]


def _round(x: Planes, steps: Any, shift: Any, step: Any) -> Planes:
    return [(plane * steps + shift).floor() * step for plane in x]


def _pair(a: Tensor, b: Tensor, cosine: Any) -> tuple[Tensor, Tensor]:
    """Hold a negative stain at zero, which hands the other its share along that one's vector."""
    return (a + b.clamp(max=0) * cosine).relu(), (b + a.clamp(max=0) * cosine).relu()


def _non_negative(x: Planes, stains: int, cosines: Any) -> Planes:
    zero = torch.zeros_like(x[0])
    if stains == 2:
        return [*_pair(x[0], x[1], cosines[2]), zero]
    # With one stain held at zero, the other two solve it if raising that one would not help.
    best, least = [plane.relu() for plane in x], zero
    for held in range(3):
        i, j = (held + 1) % 3, (held + 2) % 3
        between, to_i, to_j = cosines[held], cosines[j], cosines[i]
        handed = x[held] / (1 - between * between)
        a, b = _pair(
            x[i] + handed * (to_i - between * to_j),
            x[j] + handed * (to_j - between * to_i),
            between,
        )
        gain = x[held] + (x[i] - a) * to_i + (x[j] - b) * to_j
        face = {held: zero, i: a, j: b}
        best = [torch.where(gain < least, face[c], best[c]) for c in range(3)]
        least = least.minimum(gain)
    return best


def _hsv(x: Planes, turn: Any, saturation: Any, value: Any) -> Planes:
    red, green, blue = x
    top = red.maximum(green).maximum(blue)
    chroma = top - red.minimum(green).minimum(blue)
    sixths = torch.where(green == top, 2 * chroma + blue - red, 4 * chroma + red - green)
    hue = torch.where(red == top, green - blue, sixths) / (6 * chroma + _TINY) + turn
    new_top = (top * value).clamp(max=1)
    new_chroma = new_top * (chroma * saturation / (top + _TINY)).clamp(max=1)
    # A channel is full within a sixth of a turn of its own hue, and least beyond a third.
    distances = [(hue - c / 3 - (hue - c / 3).round()).abs() for c in range(3)]
    return [new_top + new_chroma * (1 - 6 * distance).clamp(-1, 0) for distance in distances]


def _fade(
    x: Planes, gain: Any, offset: Any, glass_shift: Any, glass_from: Any, width: Any
) -> Planes:
    opponents = [x[0] - x[1], x[1] - x[2]]
    tissue = [x[1].clamp(max=glass_from - width), *opponents]
    tissue = [tissue[c] * gain[c] + offset[c] for c in range(3)]
    tissue[0] = tissue[0].clamp(max=glass_from + glass_shift[0])
    glass = [x[1].clamp(min=glass_from), *opponents]
    glass = [glass[c] + glass_shift[c] for c in range(3)]
    weight = ((glass_from - x[1]) / width).clamp(0, 1)
    light, a, b = [glass[c] + weight * (tissue[c] - glass[c]) for c in range(3)]
    return [light + a, light, light - b]


def _masked(x: Planes, gain: Any, offset: Any) -> Planes:
    return [*(torch.where(x[2] > 0, x[c], x[c] * gain[c] + offset[c]) for c in range(2)), x[2]]


OPERATIONS: dict[str, Callable[..., Planes]] = {
    "affine": _affine,
    "clamp": _clamp,
    "log": _log,
    "exp2": _exp2,
    "curves": _curves,
    "path": _path,
    "power": _power,
    "round": _round,
    "non_negative": _non_negative,
    "hsv": _hsv,
    "fade": _fade,
    "masked": _masked,
}
