"""A decoded image with what is needed to write it back in kind."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

Encoding = Literal["png", "jpeg", "tiff", "ome-tiff", "bmp", "webp", "lossless-webp"]
PixelSize = tuple[float, float]

ENCODING_OF_SUFFIX: dict[str, Encoding] = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".bmp": "bmp",
    ".webp": "lossless-webp",
}


class Region(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    height: int
    width: int

    def within(self, rows: int, columns: int) -> Region:
        """Return the part that lies in an image of this size; its sides may be 0."""
        top, left = max(self.top, 0), max(self.left, 0)
        bottom, right = min(self.top + self.height, rows), min(self.left + self.width, columns)
        return Region(top, left, max(bottom - top, 0), max(right - left, 0))

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rectangle as an index of an array."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True)
class Scan:
    """All that is copied from a file besides its pixels: numbers, which can name no patient.

    Attributes
    ----------
    pixel_size
        Microns per pixel in x and y.
    objective_power
        The objective's nominal magnification.
    bounds
        The part that was scanned, if that is not the whole.
    orientation
        A TIFF's Orientation tag. Its pixels stay as stored, which is how slide viewers show them.
    """

    pixel_size: PixelSize | None = None
    objective_power: float | None = None
    bounds: Region | None = None
    orientation: int = 1


@dataclass(frozen=True)
class Picture:
    """RGB or RGBA pixels, their file's encoding, and what else it says of them."""

    pixels: NDArray[Any]
    encoding: Encoding
    scan: Scan = field(default_factory=Scan)
    icc_profile: bytes | None = None

    @property
    def pixel_size(self) -> PixelSize | None:
        """Microns per pixel in x and y."""
        return self.scan.pixel_size
