"""A slide seen through a normalizer, with one estimate for all of it."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..files.picture import Region
from ..normalize import BaseNormalizer
from ..threads import get_num_threads
from .methods import check_normalizer
from .sampling import estimate_sampled
from .slide import Slide


class View:
    """Reads regions that may reach past the slide's edges, normalized if there is a normalizer."""

    def __init__(self, slide: Slide, normalizer: BaseNormalizer[Any] | None, source: Any) -> None:
        if normalizer is not None:
            check_normalizer(normalizer)
            if source is None:
                source = estimate_sampled(slide, normalizer, get_num_threads())
        self.slide, self.source = slide, source
        self._normalizer = copy(normalizer)  # the user may fit theirs again
        self.recolor(np.zeros((1, 1, 3), slide.dtype))  # a wrong source fails here, not in a worker

    def read(self, x: int, y: int, level: int, height: int, width: int) -> NDArray[Any]:
        """Return stored RGB, or RGBA where nothing was scanned. x and y are at full resolution."""
        scale, (rows, columns) = self.slide.downsamples[level], self.slide.levels[level]
        top, left = round(y / scale), round(x / scale)
        inside = Region(top, left, height, width).within(rows, columns)
        if inside[2:] == (height, width) and height and width:
            return self.slide.read(*inside, level=level, alpha=True)
        result = np.zeros((height, width, 4), self.slide.dtype)
        if inside.height and inside.width:
            pixels = self.slide.read(*inside, level=level, alpha=True)
            place = result[Region(inside.top - top, inside.left - left, *inside[2:]).slices]
            place[..., 3] = np.iinfo(result.dtype).max
            place[..., : pixels.shape[2]] = pixels
        return result

    def recolor(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Return the pixels normalized, with their alpha."""
        if self._normalizer is None:
            return pixels
        result: NDArray[Any] = self._normalizer.transform(
            pixels, source=self.source, bits=self.slide.bits, channel_axis=-1
        )
        return result
