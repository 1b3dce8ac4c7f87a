"""Tell slides from ordinary images, and choose a reader."""

from collections.abc import Callable
from pathlib import Path

from .._storage import PathLike
from ..files import tiff
from ..files.read import MAX_PIXELS
from .openslide_reader import VendorSlide
from .slide import ImageSlide, Slide
from .tiff_reader import TiffSlide, needs_openslide

_PLAIN_TIFF_SUFFIXES = {".tif", ".tiff"}
_TIFF_SLIDE_SUFFIXES = {".svs", ".btf", ".tf2", ".tf8", ".qptiff"}
_VENDOR_SUFFIXES = {
    *(".avs", ".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svslide", ".vms", ".vmu")
}
SLIDE_SUFFIXES = _TIFF_SLIDE_SUFFIXES | _VENDOR_SUFFIXES
_LARGEST_TILED_IMAGE = 4096 * 4096


def open_slide(path: PathLike) -> Slide:
    """Open a whole slide, or an ordinary image as if it were one.

    Tiled TIFF, SVS and OME-TIFF are decoded directly. Other vendors' formats need
    OpenSlide, from the ``[slides]`` extra.

    Raises
    ------
    FileFormatError
        If the file is missing, damaged, not RGB, or past the size limits.
    """
    path = Path(path)
    if path.suffix.lower() in _VENDOR_SUFFIXES:
        return VendorSlide(path)
    return _tiff_reader(path)(path)


def is_slide(path: PathLike) -> bool:
    """Tell whether a file is a slide: by its suffix, or for a TIFF by its levels and size."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _PLAIN_TIFF_SUFFIXES:
        return _tiff_reader(path) is not ImageSlide
    return suffix in SLIDE_SUFFIXES


def _tiff_reader(path: Path) -> Callable[[Path], Slide]:
    try:
        with tiff.open_tiff(path) as file:
            if needs_openslide(file):
                return VendorSlide
            series = tiff.main_series(file)
            if not series.keyframe.is_tiled:
                return TiffSlide if tiff.area(series) > MAX_PIXELS else ImageSlide
            is_pyramid = series.is_pyramidal or len(tiff.tiled_levels(file, series)) > 1
            is_large = tiff.area(series) > _LARGEST_TILED_IMAGE
            is_named_so = path.suffix.lower() in _TIFF_SLIDE_SUFFIXES
            return TiffSlide if file.is_svs or is_pyramid or is_large or is_named_so else ImageSlide
    except Exception:  # it is no TIFF, or reading it as an image will report what is wrong
        return ImageSlide
