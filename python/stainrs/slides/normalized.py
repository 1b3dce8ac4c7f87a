"""A normalized slide with the interface of OpenSlide."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from PIL import Image

from .. import _options
from .._storage import PathLike
from ..errors import FileFormatError
from ..files.errors import reading
from ..files.tiff_scan import BOUNDS_KEYS, POWER_KEY
from ..normalize import BaseNormalizer
from .formats import open_slide
from .methods import check_normalizer
from .openslide_reader import open_with_openslide
from .resample import overview
from .view import View


class NormalizedSlide:
    """Stands in for ``openslide.OpenSlide``, and normalizes whatever is read from it.

    The slide is estimated once, so regions and levels agree. It opens all that `open_slide` does,
    and unlike OpenSlide's object it pickles. As there, sizes and places are ``(x, y)``.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    normalizer
        Any fitted normalizer.
    source
        The slide's staining, if it is known; otherwise it is estimated.

    Examples
    --------
    >>> import tempfile
    >>> import stainrs as sr
    >>> normalizer = sr.Normalizer().fit(sr.datasets.synthetic_tissue(seed=1).image)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.files.write_image(f"{folder}/scan.tif", sr.datasets.synthetic_tissue().image)
    ...     with NormalizedSlide(f"{folder}/scan.tif", normalizer) as slide:
    ...         region = slide.read_region((30, 20), 0, (64, 48))
    >>> region.mode, region.size
    ('RGBA', (64, 48))
    """

    #: Normalized colours are those of the target, so the scanner's profile no longer applies.
    color_profile = None

    def __init__(
        self, path: PathLike, normalizer: BaseNormalizer[Any], *, source: Any = None
    ) -> None:
        check_normalizer(normalizer)
        self._slide = open_slide(path)
        self._normalizer = normalizer
        self._view = View(self._slide, normalizer, source)

    @property
    def source(self) -> Any:
        """The slide's staining."""
        return self._view.source

    @property
    def level_count(self) -> int:
        """The number of levels."""
        return len(self._slide.levels)

    @property
    def level_dimensions(self) -> tuple[tuple[int, int], ...]:
        """``(width, height)`` of each level."""
        return tuple((width, height) for height, width in self._slide.levels)

    @property
    def dimensions(self) -> tuple[int, int]:
        """``(width, height)`` at full resolution."""
        return self.level_dimensions[0]

    @property
    def level_downsamples(self) -> tuple[float, ...]:
        """How many times smaller each level is."""
        return self._slide.downsamples

    @property
    def properties(self) -> Mapping[str, str]:
        """OpenSlide's standard properties, and the vendor's if OpenSlide is there to read them."""
        return MappingProxyType(self._properties)

    @property
    def associated_images(self) -> Mapping[str, Image.Image]:
        """The label, macro image and thumbnail that OpenSlide finds, as they are."""
        original = self._in_openslide()
        return original.associated_images if original else {}

    def get_best_level_for_downsample(self, downsample: float) -> int:
        """Return the smallest level that is at most so many times smaller than the slide."""
        return max(sum(factor <= downsample for factor in self.level_downsamples) - 1, 0)

    def read_region(
        self, location: tuple[int, int], level: int, size: tuple[int, int]
    ) -> Image.Image:
        """Return 8-bit RGBA, transparent where nothing was scanned.

        Parameters
        ----------
        location
            The top left corner at full resolution. It is rounded to a pixel of `level`.
        level
            The level to read.
        size
            Width and height, in pixels of that level.
        """
        level = _options.integer("level", level, 0, self.level_count - 1)
        width, height = (_options.integer("size", side) for side in size)
        if not (width and height):
            return Image.new("RGBA", (width, height))
        pixels = self._view.recolor(self._view.read(*location, level, height, width))
        image = self._as_image(pixels)
        if image.mode == "RGB":
            image.putalpha(255)
        return image

    def get_thumbnail(self, size: tuple[int, int]) -> Image.Image:
        """Return the whole slide as RGB, at most ``(width, height)`` large."""
        scale = min(side / full for side, full in zip(size, self.dimensions, strict=True))
        pixels = overview(self._slide, max(round(scale * max(self.dimensions)), 1), alpha=True)
        image = self._as_image(self._slide.on_white(self._view.recolor(pixels)))
        image.thumbnail(size, Image.Resampling.LANCZOS)
        return image

    def set_cache(self, cache: object) -> None:
        """Do nothing: stainrs keeps recent tiles itself."""

    def close(self) -> None:
        """Release the file."""
        self._slide.close()

    @cached_property
    def _properties(self) -> dict[str, str]:
        slide, original = self._slide, self._in_openslide()
        own: dict[str, object] = {"openslide.vendor": "generic-tiff"}
        if slide.pixel_size:
            own |= zip(("openslide.mpp-x", "openslide.mpp-y"), slide.pixel_size, strict=True)
        if slide.objective_power:
            own[POWER_KEY] = f"{slide.objective_power:g}"
        if slide.scan.bounds:
            own |= zip(BOUNDS_KEYS, slide.bounds, strict=True)
        for level, (height, width) in enumerate(slide.levels):
            sizes = {"width": width, "height": height, "downsample": slide.downsamples[level]}
            own |= {f"openslide.level[{level}].{name}": size for name, size in sizes.items()}
        found = {key: str(value) for key, value in own.items()}
        found |= original.properties if original else {}
        found["openslide.level-count"] = str(self.level_count)
        # Caches are keyed by the hash, and these are other pixels.
        stale = ("openslide.quickhash-1", "openslide.icc-size")
        return {key: value for key, value in found.items() if key not in stale}

    def _in_openslide(self) -> Any:
        try:
            with reading(self._slide.path):
                return open_with_openslide(self._slide.path)
        except FileFormatError:  # it is not installed, or does not read this format
            return None

    def _as_image(self, pixels: Any) -> Image.Image:
        if pixels.dtype != np.uint8:
            full_scales = np.array([*[2**self._slide.bits - 1] * 3, 65535][: pixels.shape[2]])
            scaled = np.rint(pixels * (255 / full_scales).astype(np.float32))
            pixels = np.minimum(scaled, 255).astype(np.uint8)
        return Image.fromarray(pixels)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"NormalizedSlide({str(self._slide.path)!r}, {self._normalizer!r})"
