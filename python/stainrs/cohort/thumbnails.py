"""Small pictures of the inputs, for the page."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..batch.inputs import Input
from ..batch.staining import pixels_of
from ..batch.workers import Task, Workers
from ..files.write import encode_jpeg
from ..normalize import BaseNormalizer
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.resample import overview
from .findings import Finding

type Thumbnails = dict[str, tuple[bytes, ...]]
"""By an input's name, a JPEG of it as scanned, and perhaps one of it normalized."""

_SIDE = 140
_QUALITY = 75
_MOST_SHOWN = 500
_MOST_FLAGGED = 400


def draw(
    inputs: Sequence[Input],
    findings: Sequence[Finding],
    normalizer: BaseNormalizer[Any] | None,
    workers: Workers,
) -> Thumbnails:
    """Draw as many inputs as keep the page small: the flagged first, then an even sample."""
    bits = {index: each.profile.bits for index, each in enumerate(findings) if each.profile}
    flagged = set(_spread([index for index in bits if findings[index].flags], _MOST_FLAGGED))
    others = _spread([index for index in bits if index not in flagged], _MOST_SHOWN - len(flagged))
    tasks = [
        Task(inputs[index], partial(_draw_one, inputs[index], bits[index], normalizer))
        for index in sorted([*flagged, *others])
    ]
    return {tasks[index].input.name: jpegs for index, jpegs in workers.map("Drawing", tasks)}


def _spread(indices: list[int], most: int) -> list[int]:
    count = min(most, len(indices))
    return [indices[i * len(indices) // count] for i in range(count)]


def _draw_one(
    item: Input, bits: int | None, normalizer: BaseNormalizer[Any] | None, effort: Effort
) -> tuple[bytes, ...]:
    with open_slide(item.path) as slide:
        views = [overview(slide, 2 * _SIDE)]
    if normalizer is not None:
        source = normalizer.estimate(pixels_of(item, normalizer, effort), channel_axis=-1)
        views.append(normalizer.transform(views[0], source=source, channel_axis=-1))
    return tuple(_as_jpeg(view, bits) for view in views)


def _as_jpeg(pixels: NDArray[Any], bits: int | None) -> bytes:
    image = Image.fromarray(np.minimum(pixels >> (bits or 8) - 8, 255).astype(np.uint8))
    image.thumbnail((_SIDE, _SIDE))
    return bytes(encode_jpeg(np.asarray(image), _QUALITY))
