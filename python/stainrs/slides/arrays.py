"""Dask arrays: estimated by merging the statistics of their chunks, and normalized lazily."""

from copy import copy
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ImageError, StainTypeError
from ..estimators.pooling import Pooling
from .methods import as_method

if TYPE_CHECKING:
    from ..normalize import BaseNormalizer

_SUMMARIES_PER_MERGE = 8


def estimate_array(array: Any, method: str | Pooling[Any] = "default") -> Any:
    """Estimate one profile from all chunks of a Dask array, on the current Dask scheduler.

    Parameters
    ----------
    array
        ``(height, width, channels)`` or ``(tiles, height, width, channels)``, RGB or RGBA.
    method
        ``"default"``, ``"vahadane"``, ``"macenko"``, ``"bayes"``, an estimator, or a normalizer.

    Returns
    -------
    StainProfile
        For a normalizer, what its ``transform`` takes as ``source=``.

    Examples
    --------
    >>> import dask.array as da
    >>> import stainrs as sr
    >>> array = da.from_array(sr.datasets.synthetic_tissue().image, chunks=(128, 128, 3))
    >>> estimate_array(array).names
    ('hematoxylin', 'eosin')
    """
    array, method = _with_whole_pixels(array), as_method(method)
    from dask import delayed

    shared = delayed(method)
    chunks = enumerate(array.to_delayed().ravel())
    parts = [delayed(_summarize)(shared, chunk, index << 32) for index, chunk in chunks]
    while len(parts) > 1:  # a fixed tree, so the result does not depend on the scheduler
        starts = range(0, len(parts), _SUMMARIES_PER_MERGE)
        parts = [delayed(_merge)(*parts[i : i + _SUMMARIES_PER_MERGE]) for i in starts]
    return method.from_summary(parts[0].compute())


def normalize_array(array: Any, normalizer: BaseNormalizer[Any], *, source: Any = None) -> Any:
    """Return a lazy Dask array in which every chunk gets the same recolouring.

    Parameters
    ----------
    array
        ``(height, width, channels)`` or ``(tiles, height, width, channels)``, RGB or RGBA.
    normalizer
        Any fitted normalizer.
    source
        The array's staining. Without it, ``estimate_array(array, normalizer)`` is computed now:
        as part of the graph it would keep every chunk in memory until the last was read.

    Examples
    --------
    >>> import dask.array as da
    >>> import stainrs as sr
    >>> normalizer = sr.Normalizer().fit(sr.datasets.synthetic_tissue(seed=1).image)
    >>> array = da.from_array(sr.datasets.synthetic_tissue().image, chunks=(128, 128, 3))
    >>> normalize_array(array, normalizer).compute().shape
    (256, 256, 3)
    """
    array = _with_whole_pixels(array)
    if source is None:
        source = estimate_array(array, normalizer)
    recolor = partial(_transform, copy(normalizer), source)  # it may be refitted before we run
    return array.map_blocks(
        recolor, dtype=array.dtype, meta=np.empty((0,) * array.ndim, array.dtype)
    )


def _with_whole_pixels(array: Any) -> Any:
    if not hasattr(array, "map_blocks") or not hasattr(array, "rechunk"):
        raise StainTypeError(f"expected a Dask array, not {type(array).__name__}")
    if array.ndim not in (3, 4) or array.shape[-1] not in (3, 4):
        raise ImageError(
            f"expected ([tiles,] height, width, 3 or 4 channels), not {array.shape}; "
            "move the channels last with dask.array.moveaxis"
        )
    if array.size == 0:
        raise ImageError(f"the array of shape {array.shape} has no pixels")
    return array.rechunk({array.ndim - 1: -1})


def _summarize(method: Pooling[Any], chunk: Any, index: int) -> Any:
    return method.summarize(chunk, index=index, channel_axis=-1) if chunk.size else None


def _merge(*summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    return reduce(lambda merged, summary: merged.merge(summary), present) if present else None


def _transform(normalizer: BaseNormalizer[Any], source: Any, chunk: Any) -> Any:
    return normalizer.transform(chunk, source=source, channel_axis=-1) if chunk.size else chunk
