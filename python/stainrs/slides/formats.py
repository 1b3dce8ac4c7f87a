"""Tell slides from ordinary images, and choose a reader."""

from contextlib import ExitStack
from pathlib import Path

from tifffile import TiffFile

from .._storage import PathLike
from ..files import tiff
from ..files.errors import reading
from ..files.read import MAX_PIXELS, read_picture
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
    suffix = path.suffix.lower()
    with reading(path):
        if suffix in _VENDOR_SUFFIXES:
            return VendorSlide(path)
        if suffix in _PLAIN_TIFF_SUFFIXES | _TIFF_SLIDE_SUFFIXES and is_slide(path):
            return _open_tiff_slide(path)
        return ImageSlide(path, read_picture(path))


def is_slide(path: Path) -> bool:
    """Tell whether a file is a slide: by its suffix, or for a TIFF by its levels and size."""
    suffix = path.suffix.lower()
    if suffix not in _PLAIN_TIFF_SUFFIXES:
        return suffix in SLIDE_SUFFIXES
    try:
        with tiff.open_tiff(path) as file:
            return _holds_slide(file)
    except Exception:  # reading it as an image will report what is wrong
        return False


def _holds_slide(file: TiffFile) -> bool:
    if file.pages.first.is_tiled and (file.is_svs or needs_openslide(file)):
        return True
    series = tiff.main_series(file)
    if series.keyframe.is_tiled:
        return series.is_pyramidal or tiff.area(series) > _LARGEST_TILED_IMAGE
    return tiff.area(series) > MAX_PIXELS


def _open_tiff_slide(path: Path) -> Slide:
    with ExitStack() as unless_kept:
        file = unless_kept.enter_context(tiff.open_tiff(path))
        if file.pages and needs_openslide(file):
            return VendorSlide(path)
        slide = TiffSlide(path, file)
        unless_kept.pop_all()
        return slide
