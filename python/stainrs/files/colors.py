"""From stored pixels to what a viewer shows."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray


def on_white(pixels: NDArray[Any], white: int) -> NDArray[Any]:
    """Return RGB, with transparent pixels at `white`."""
    if pixels.shape[-1] == 3:
        return pixels
    return np.where(pixels[..., 3:] == 0, pixels.dtype.type(white), pixels[..., :3])


def in_srgb(images: list[NDArray[Any]], icc_profile: bytes, bits: int) -> list[NDArray[Any]]:
    """Convert RGB or RGBA images of so many `bits` from the colours of an ICC profile."""
    # All in one call, since preparing the conversion takes longer than a tile.
    colours = np.hstack([image[..., :3].reshape(1, -1, 3) for image in images])
    spare_bits = 8 * colours.itemsize - bits
    try:
        shown = imagecodecs.cms_transform(
            np.minimum(colours, 2**bits - 1) << spare_bits,
            icc_profile,
            imagecodecs.cms_profile("srgb"),
            colorspace="rgb",
            outcolorspace="rgb",
        )
    except imagecodecs.CmsError as error:
        raise ValueError(f"its colour profile is damaged ({error}); save it without one") from None
    ends = np.cumsum([image[..., 0].size for image in images])
    parts = np.split(shown[0] >> spare_bits, ends[:-1])
    return [
        np.dstack([part.reshape(*image.shape[:2], 3), image[..., 3:]])
        for image, part in zip(images, parts, strict=True)
    ]
