"""How many bits of its samples an image uses."""

from .inputs import ImageLike, Images

__all__ = ["bit_depth"]


def bit_depth(
    image: ImageLike, *, mask: ImageLike | None = None, channel_axis: int | None = None
) -> int | None:
    """Return how many bits an image uses: 8, 10, 12, 14 or 16, and None for floats.

    Every function finds this out by itself. Ask once for a slide, and pass the answer as ``bits=``
    with each of its tiles, so that none can be mistaken. Black, transparent and saturated pixels
    do not count, nor do a few hot ones. An image without pale spots is taken for 12 or 16 bits.

    Parameters
    ----------
    image
        An image, or a batch of one depth.
    mask
        True where a pixel counts.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 64))
    >>> bit_depth(image), bit_depth(image.astype("uint16") * 16)
    (8, 12)
    """
    images = Images(image, channel_axis)
    if images.pixels.dtype.kind == "f":
        return None
    return images.common_depth(images.masks(mask)) or 8 * images.pixels.itemsize
