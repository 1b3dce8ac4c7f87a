"""Estimate, normalize and separate a slide, from file to file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from .. import _options
from .._storage import PathLike, atomic_path
from ..errors import OptionError, StainTypeError
from ..estimators.pooling import Pooling
from ..files.colors import in_srgb
from ..files.errors import reading
from ..files.write import DEFAULT_QUALITY
from ..profile import StainProfile
from ..threads import get_num_threads
from .convert import Compression, Storage, write_concentrations, write_recolored
from .effort import Effort, Progress
from .formats import open_slide
from .methods import as_method, check_normalizer
from .sampling import estimate_sampled, sample_tiles
from .slide import ImageSlide, Slide

if TYPE_CHECKING:
    from ..normalize import BaseNormalizer

_TIFF = (".tif", ".tiff")
_OME_TIFF = (".ome.tif", ".ome.tiff")


def estimate(path: PathLike, method: str | Pooling[Any] = "default") -> Any:
    """Estimate one profile for a slide, from tissue tiles at full resolution.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    method
        ``"default"``, ``"vahadane"``, ``"macenko"``, ``"bayes"``, an estimator, or a normalizer.

    Returns
    -------
    StainProfile
        For a normalizer, what its ``transform`` takes as ``source=``.

    Examples
    --------
    >>> import tempfile
    >>> import stainrs as sr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.files.write_image(f"{folder}/scan.tif", sr.datasets.synthetic_tissue().image)
    ...     estimate(f"{folder}/scan.tif").names
    ('hematoxylin', 'eosin')
    """
    estimator = as_method(method)
    with open_slide(path) as slide:
        return estimate_sampled(slide, estimator, get_num_threads())


def normalize(
    path: PathLike,
    out: PathLike,
    normalizer: BaseNormalizer[Any],
    *,
    source: Any = None,
    compression: Compression | None = None,
    quality: int = DEFAULT_QUALITY,
    progress: Progress | None = None,
) -> Any:
    """Normalize a slide into a tiled BigTIFF pyramid, in bounded memory.

    The pixel size, the objective's power and the scanned bounds are kept. No label, macro image,
    text or colour profile is copied.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    out
        The file to write, atomically. ``NAME.tif`` has its levels as chained pages, which
        OpenSlide reads; ``NAME.ome.tif`` is OME-TIFF.
    normalizer
        Any fitted normalizer.
    source
        The slide's staining, if it is known; otherwise it is estimated.
    compression
        ``"jpeg"`` or ``"lossless"``. By default a slide that was stored without loss stays so.
    quality
        JPEG quality, 1 to 100.
    progress
        Called with the share that is done, from 0 to 1.

    Returns
    -------
    StainProfile
        The source that was used.

    Examples
    --------
    >>> import tempfile
    >>> import stainrs as sr
    >>> normalizer = sr.Normalizer().fit(sr.datasets.synthetic_tissue(seed=1).image)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     scan, out = f"{folder}/scan.tif", f"{folder}/normalized.tif"
    ...     sr.files.write_image(scan, sr.datasets.synthetic_tissue((300, 600)).image)
    ...     source = normalize(scan, out, normalizer)
    ...     with open_slide(out) as slide:
    ...         slide.levels
    ((300, 600), (150, 300), (75, 150))
    """
    check_normalizer(normalizer)
    if compression is not None:
        _options.choice("compression", compression, ("jpeg", "lossless"))
    quality = _options.integer("quality", quality, 1, 100)
    storage = Storage(compression, quality, ome=str(out).lower().endswith(_OME_TIFF))
    effort = Effort(get_num_threads(), progress)
    with open_slide(path) as slide:
        _check_output(slide, Path(out), _TIFF)
        if source is None:
            source = estimate_sampled(slide, normalizer, effort.threads)
        recolor = partial(normalizer.transform, source=source, channel_axis=-1)
        with atomic_path(out) as unfinished:
            write_recolored(slide, unfinished, recolor, storage, effort)
    return source


def separate(
    path: PathLike,
    out: PathLike,
    profile: StainProfile | None = None,
    *,
    nonnegative: bool = False,
    smooth: bool = False,
    progress: Progress | None = None,
) -> StainProfile:
    """Write a slide's concentrations as an OME-TIFF pyramid, in bounded memory.

    Each stain is a named float32 channel, in natural-log units of density. The maps are those
    that `stainrs.separate` gives for the slide as one image, so there are no seams.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    out
        The file to write, atomically: ``NAME.ome.tif``.
    profile
        The stains; by default ``estimate(path)``.
    nonnegative
        Solve for the best concentrations that are not negative.
    smooth
        Take the noise out of the maps, for viewing and segmenting.
    progress
        Called with the share that is done, from 0 to 1.

    Returns
    -------
    StainProfile
        The stains that were used.

    Examples
    --------
    >>> import tempfile, tifffile
    >>> import stainrs as sr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.files.write_image(f"{folder}/scan.tif", sr.datasets.synthetic_tissue().image)
    ...     profile = separate(f"{folder}/scan.tif", f"{folder}/stains.ome.tif")
    ...     tifffile.imread(f"{folder}/stains.ome.tif").shape
    (2, 256, 256)
    """
    if not isinstance(profile, StainProfile | None):
        raise StainTypeError(f"profile must be a StainProfile, not {profile!r}")
    effort = Effort(get_num_threads(), progress)
    with open_slide(path) as slide:
        _check_output(slide, Path(out), _OME_TIFF)
        if profile is None:
            profile = estimate_sampled(slide, as_method("default"), effort.threads)
        with atomic_path(out) as unfinished:
            write_concentrations(slide, unfinished, profile, nonnegative, effort, smooth=smooth)
    return profile


def read_target(path: PathLike, method: str | Pooling[Any] = "default") -> list[NDArray[Any]]:
    """Return an image, or a sample of a slide's tiles, in the colours that a viewer shows.

    An embedded colour profile is applied, so that normalized slides, which have none, look like
    the target. Pass the result to a normalizer's ``fit``.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    method
        The normalizer, if it expects stains that might be taken for pen.

    Examples
    --------
    >>> import tempfile
    >>> import stainrs as sr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.files.write_image(f"{folder}/good.tif", sr.datasets.synthetic_tissue().image)
    ...     sr.Normalizer().fit(read_target(f"{folder}/good.tif")).target.status
    'ok'
    """
    with open_slide(path) as slide:
        if isinstance(slide, ImageSlide):
            tiles = [slide.read(0, 0, *slide.shape, alpha=True)]
        else:
            tiles = sample_tiles(slide, as_method(method), get_num_threads())
        if not slide.icc_profile:
            return tiles
        with reading(path):
            return in_srgb(tiles, slide.icc_profile, slide.bits)


def _check_output(slide: Slide, out: Path, suffixes: tuple[str, ...]) -> None:
    is_numbered = out.exists() and out.stat().st_ino  # some network shares give all files 0
    if out.samefile(slide.path) if is_numbered else out.resolve() == slide.path.resolve():
        raise OptionError(f"out is the slide itself, {out}; choose another name")
    if not out.name.lower().endswith(suffixes):
        raise OptionError(f"out must end in {' or '.join(suffixes)}, not {out.name!r}")
