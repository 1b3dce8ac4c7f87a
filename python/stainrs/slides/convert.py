"""Write a pyramid from an open slide, tile by tile."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import OptionError
from ..files.picture import Region, Scan
from ..files.write import DEFAULT_QUALITY
from ..profile import StainProfile
from ..separation import HALO, Separation, separate
from .effort import Effort
from .pyramid import write_pyramid
from .pyramid_file import Layout
from .slide import DEFAULT_TILE_SIZE, Slide

Compression = Literal["jpeg", "lossless"]


@dataclass(frozen=True)
class Storage:
    """How to store colours. Without a `compression`, lossless slides stay lossless."""

    compression: Compression | None = None
    quality: int = DEFAULT_QUALITY
    ome: bool = False

    def layout(self, slide: Slide) -> Layout:
        """Return the layout for a recoloured copy of the slide."""
        fits_jpeg = slide.dtype == np.uint8
        if self.compression == "jpeg" and not fits_jpeg:
            raise OptionError(f"{slide.path} has 16 bits, which JPEG cannot hold; use lossless")
        as_jpeg = self.compression == "jpeg" if self.compression else slide.lossy and fits_jpeg
        quality = self.quality if as_jpeg else None
        return Layout(slide.shape, slide.tile_size, slide.dtype, slide.scan, quality, self.ome)


def write_recolored(
    slide: Slide, path: Path, recolor: Callable[..., NDArray[Any]], storage: Storage, effort: Effort
) -> None:
    """Write the slide with ``recolor(tile, bits=...)`` applied to all that was scanned."""
    bits = slide.bits

    def recolored(region: Region) -> NDArray[Any]:
        return slide.on_white(recolor(slide.read(*region, alpha=True), bits=bits))

    write_pyramid(path, storage.layout(slide), recolored, effort)


def write_concentrations(
    slide: Slide,
    path: Path,
    profile: StainProfile,
    nonnegative: bool,
    effort: Effort,
    *,
    smooth: bool = False,
) -> None:
    """Write the slide's concentrations as OME-TIFF, one float32 channel for each stain."""
    unmix = partial(separate, nonnegative=nonnegative, smooth=smooth, bits=slide.bits)
    halo = HALO if smooth else 0

    def concentrations(region: Region) -> NDArray[np.float32]:
        top, left, height, width = region
        wider = Region(top - halo, left - halo, height + 2 * halo, width + 2 * halo)
        wider = wider.within(*slide.shape)
        pixels = slide.read(*wider, alpha=True)
        if pixels.shape[2] == 4:  # gaps hold no stain, and their alpha keeps them out of smoothing
            pixels[..., :3] = slide.on_white(pixels)
        maps = unmix(pixels, profile, channel_axis=-1).concentrations
        return maps[Region(top - wider.top, left - wider.left, height, width).slices]

    layout = Layout.of_concentrations(slide.shape, slide.tile_size, slide.scan, profile.names)
    write_pyramid(path, layout, concentrations, effort)


def write_concentration_array(result: Separation, path: Path, scan: Scan, effort: Effort) -> None:
    """Write one image's concentrations in the same form as a slide's."""
    maps, names = result.concentrations, result.profile.names
    layout = Layout.of_concentrations(maps.shape[:2], DEFAULT_TILE_SIZE, scan, names)
    write_pyramid(path, layout, lambda region: maps[region.slices], effort)
