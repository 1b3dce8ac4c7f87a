"""``stainrs augment``."""

from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..augment import HEDJitter, HSVJitter, StainBank, StainJitter, StainMixup
from ..augment.base import Augmenter
from ..estimators import Estimator
from ..slides.convert import Compression, Storage
from ..slides.effort import Effort
from . import options
from .batch.conversion import convert_all, saved_form
from .batch.inputs import Input, find_inputs
from .batch.recoloring import recolored_name, write_copies
from .batch.workers import Workers

_JITTERS = {"jitter": StainJitter, "hed": HEDJitter, "hsv": HSVJitter}


@click.command()
@options.inputs
@options.output_folder
@click.option("--bank", type=options.EXISTING_FILE, help="From `stainrs bank`, for Mix-up.")
@click.option(
    "--method",
    type=click.Choice(["mixup", *_JITTERS]),
    help="By default mixup with a --bank, and jitter without.",
)
@click.option(
    "--copies", type=click.IntRange(1, 1000), default=1, show_default=True, help="Of each input."
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="A copy depends on this, its number and its input's name alone.",
)
@options.per_folder
@options.storage
@options.workers
def augment(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    overwrite: bool,
    bank: Path | None,
    method: str | None,
    copies: int,
    seed: int,
    per_folder: bool,
    quality: int,
    compression: Compression | None,
    ome: bool,
    scheduler: str | None,
) -> None:
    """Write copies with randomly changed staining.

    Copies are NAME_1, NAME_2 and so on, in the input's format. A slide gets one draw for each copy.

    \b
    Examples:
      stainrs augment tiles/ --bank bank.json --copies 4 --out augmented/
      stainrs augment tile.png --method hed --copies 10 --seed 1 --out augmented/
    """
    method = method or ("mixup" if bank else "jitter")
    if (method == "mixup") != (bank is not None):
        raise click.UsageError("--method mixup needs a --bank, and the other methods take none")
    found = find_inputs(inputs, exclude, out=out)
    augmenter: Augmenter[Any]
    estimator: Estimator | None
    if bank is not None:
        augmenter = mixup = StainMixup(StainBank.load(bank), seed=seed)
        estimator = mixup.bank.method
    else:
        augmenter = _JITTERS[method](seed=seed)
        estimator = getattr(augmenter, "method", None)
    with Workers(scheduler) as workers:
        convert_all(
            found,
            _Augmentation(augmenter, estimator, copies, Storage(compression, quality, ome)),
            out,
            workers,
            pool_with=estimator if per_folder else None,
            overwrite=overwrite,
        )


@dataclass(frozen=True)
class _Augmentation:
    augmenter: Augmenter[Any]
    estimator: Estimator | None
    copies: int
    storage: Storage

    def settings(self) -> object:
        bank = saved_form(self.augmenter.bank) if isinstance(self.augmenter, StainMixup) else None
        return repr(self.augmenter), bank, astuple(self.storage)

    def names(self, item: Input, stem: str) -> list[str]:
        return [recolored_name(item, stem, self.storage, f"_{i + 1}") for i in range(self.copies)]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        draws = (self.augmenter.sample((item.name, i + 1)) for i in range(self.copies))
        write_copies(
            item,
            [partial(self.augmenter.apply, params=params) for params in draws],
            paths,
            source=pooled,
            method=self.estimator,
            storage=self.storage,
            effort=effort,
        )
