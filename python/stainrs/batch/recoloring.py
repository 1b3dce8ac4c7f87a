"""Write recoloured copies of an input: an image in its own format, a slide as a pyramid."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import _options
from .._storage import PathLike
from ..augment import Augmenter, StainMixup
from ..errors import StainTypeError
from ..estimators.pooling import Pooling
from ..files.read import read_picture
from ..files.write import DEFAULT_QUALITY, encode
from ..normalize import BaseNormalizer
from ..slides.convert import Compression, Storage, write_recolored
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.sampling import estimate_sampled
from .conversion import Written, convert_all, saved_form
from .inputs import Input, Paths, Patterns, find_inputs, stem_of
from .progress import Progress
from .workers import Workers

MOST_COPIES = 1000


def normalize(
    inputs: Paths,
    out: PathLike,
    normalizer: BaseNormalizer[Any],
    *,
    per_folder: bool = False,
    compression: Compression | None = None,
    quality: int = DEFAULT_QUALITY,
    ome: bool = False,
    overwrite: bool = False,
    keep: Sequence[Path] = (),
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Written:
    """Normalize images and slides into a folder, skipping what an earlier run finished.

    The value gives the files that stand for each input.

    Parameters
    ----------
    out
        The folder. Images keep their format and their subfolder; a slide becomes ``NAME.tif``.
    normalizer
        Any fitted normalizer.
    per_folder
        Pool the images of each folder into one source, as for tiles of one slide.
    compression, quality
        As in `stainrs.slides.normalize`; the quality is also that of lossy images.
    ome
        Write slides as OME-TIFF.
    overwrite
        Replace files that were not made from these inputs, or were edited since.
    keep
        Files, such as the target, that are never replaced. Nor are the inputs.
    """
    if not isinstance(normalizer, BaseNormalizer):
        raise StainTypeError(
            f"normalizer must be like Normalizer().fit(target), not {normalizer!r}"
        )
    conversion = _Normalization(normalizer, _storage(compression, quality, ome))
    found = find_inputs(inputs, exclude, out=out, keep_links=True)
    with Workers(scheduler, progress) as workers:
        pool_with = normalizer if per_folder else None
        return convert_all(
            found, conversion, out, workers, pool_with=pool_with, overwrite=overwrite, keep=keep
        )


def augment(
    inputs: Paths,
    out: PathLike,
    augmenter: Augmenter[Any],
    *,
    copies: int = 1,
    per_folder: bool = False,
    compression: Compression | None = None,
    quality: int = DEFAULT_QUALITY,
    ome: bool = False,
    overwrite: bool = False,
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Written:
    """Write copies ``NAME_1``, ``NAME_2``... with random staining; otherwise as `normalize`.

    A copy depends on the augmenter's seed, its number and its input's name alone.
    """
    if not isinstance(augmenter, Augmenter):
        raise StainTypeError(f"augmenter must be like StainJitter(), not {augmenter!r}")
    copies = _options.integer("copies", copies, 1, MOST_COPIES)
    owner = augmenter.bank if isinstance(augmenter, StainMixup) else augmenter
    estimator = getattr(owner, "method", None)
    conversion = _Augmentation(augmenter, estimator, copies, _storage(compression, quality, ome))
    found = find_inputs(inputs, exclude, out=out, keep_links=True)
    with Workers(scheduler, progress) as workers:
        pool_with = estimator if per_folder else None
        return convert_all(
            found, conversion, out, workers, pool_with=pool_with, overwrite=overwrite
        )


def _storage(compression: Compression | None, quality: int, ome: bool) -> Storage:
    if compression is not None:
        _options.choice("compression", compression, ("jpeg", "lossless"))
    return Storage(compression, _options.integer("quality", quality, 1, 100), ome)


@dataclass(frozen=True)
class _Normalization:
    normalizer: BaseNormalizer[Any]
    storage: Storage

    def settings(self) -> object:
        return saved_form(self.normalizer), astuple(self.storage)

    def names(self, item: Input, stem: str) -> list[str]:
        return [_name_of_copy(item, stem, self.storage)]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        _write_copies(
            item,
            [self.normalizer.transform],
            paths,
            source=pooled,
            method=self.normalizer,
            storage=self.storage,
            effort=effort,
        )


@dataclass(frozen=True)
class _Augmentation:
    augmenter: Augmenter[Any]
    estimator: Pooling[Any] | None
    copies: int
    storage: Storage

    def settings(self) -> object:
        bank = saved_form(self.augmenter.bank) if isinstance(self.augmenter, StainMixup) else None
        return repr(self.augmenter), bank, astuple(self.storage)

    def names(self, item: Input, stem: str) -> list[str]:
        return [_name_of_copy(item, stem, self.storage, f"_{i + 1}") for i in range(self.copies)]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        draws = (self.augmenter.sample((item.name, i + 1)) for i in range(self.copies))
        _write_copies(
            item,
            [partial(self.augmenter.apply, params=params) for params in draws],
            paths,
            source=pooled,
            method=self.estimator,
            storage=self.storage,
            effort=effort,
        )


def _name_of_copy(item: Input, stem: str, storage: Storage, tag: str = "") -> str:
    """Return the name of a copy; `tag` goes before the suffix."""
    if item.is_slide:
        return stem + tag + (".ome.tif" if storage.ome else ".tif")
    own_stem = stem_of(item.name)
    return own_stem + tag + item.name.removeprefix(own_stem)


def _write_copies(
    item: Input,
    recolorings: Sequence[Callable[..., Any]],
    paths: Sequence[Path],
    *,
    source: Any,
    method: Pooling[Any] | None,
    storage: Storage,
    effort: Effort,
) -> None:
    """Write ``recolor(pixels, source=source)`` to each path; `method` finds a missing source."""
    if item.is_slide:
        with open_slide(item.path) as slide:
            if source is None and method is not None:
                source = estimate_sampled(slide, method, effort.threads)
            for recolor, path in zip(recolorings, paths, strict=True):
                each_tile = partial(recolor, source=source, channel_axis=-1)
                write_recolored(slide, path, each_tile, storage, effort)
        return
    picture = read_picture(item.path)
    if source is None and method is not None and len(paths) > 1:  # a lone copy estimates itself
        source = method.estimate(picture.pixels, channel_axis=-1)
    for recolor, path in zip(recolorings, paths, strict=True):
        pixels = recolor(picture.pixels, source=source, channel_axis=-1)
        path.write_bytes(encode(replace(picture, pixels=pixels), storage.quality))
