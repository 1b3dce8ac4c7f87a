"""Going through a large collection of images once, in parallel and in bounded memory."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import closing
from typing import Any

from .._parallel import map_in_threads
from ..errors import StainTypeError
from ..images.containers import is_column
from ..images.inputs import is_image
from ..threads import get_num_threads

_PATH = (str, bytes, os.PathLike)


def entries(images: Any) -> tuple[Iterator[Any], int | None]:
    """Return what each profile is made from, and how many there are if that is known.

    A batch, such as a data loader yields, counts as its images; under a dict's key it is pooled.
    """
    if hasattr(images, "columns") and hasattr(images, "shape"):
        raise StainTypeError(
            'pass the column of images or paths, such as table["path"], not a table'
        )
    if isinstance(images, _PATH) or (is_image(images) and not _is_batch(images)):
        return iter([images]), 1
    if isinstance(images, Mapping):
        return map(_unwrap, images.values()), len(images)
    # A loader's length counts batches.
    count = len(images) if isinstance(images, Sized) and hasattr(images, "__getitem__") else None
    if not isinstance(images, Iterable):
        if count is None:
            raise StainTypeError(f"expected images, paths or a dataset, not {images!r}")
        # A map-style dataset need not raise IndexError at its end.
        images = map(images.__getitem__, range(count))
    items = map(_unwrap, images)
    return (one for item in items for one in (item if _is_batch(item) else [item])), count


def load(entry: Any) -> Any:
    """Return the image or images of an entry, reading any files."""
    if isinstance(entry, list) or is_column(entry):
        return map(load, entry)
    if isinstance(entry, _PATH):
        from ..files import read_image

        return read_image(os.fsdecode(entry))
    if isinstance(entry, io.BytesIO):
        from PIL import Image

        return Image.open(entry)
    return entry


def in_parallel[T, R](
    work: Callable[[T], R], tasks: Iterable[T], total: int | None, progress: bool | None
) -> Iterator[R]:
    """Yield each task's result in order. Tasks are taken on this thread, as datasets may need."""
    from tqdm.auto import tqdm

    hidden = None if progress is None else not progress
    with (
        closing(map_in_threads(work, tasks, get_num_threads())) as results,
        tqdm(total=total, unit="image", disable=hidden, delay=0 if progress else 1) as bar,
    ):
        for result in results:
            yield result
            bar.update()


def _is_batch(value: object) -> bool:
    return getattr(value, "ndim", None) == 4


def _unwrap(sample: Any) -> Any:
    """Return the image of a dataset's sample; a list of only images or paths stays whole."""
    if isinstance(sample, Mapping):
        if sample.keys() == {"bytes", "path"}:  # an image that Hugging Face has not decoded
            return io.BytesIO(sample["bytes"]) if sample["bytes"] else sample["path"]
        if "image" not in sample:
            raise StainTypeError(f'a dict sample needs an "image" entry, but has {list(sample)}')
        return _unwrap(sample["image"])
    if not (isinstance(sample, tuple | list) and sample):
        return sample
    is_tiles = isinstance(sample, list) and all(
        isinstance(part, _PATH) or (is_image(part) and getattr(part, "ndim", 3) == 3)
        for part in sample
    )
    return sample if is_tiles else sample[0]
