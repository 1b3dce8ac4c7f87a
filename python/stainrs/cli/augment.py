"""``stainrs augment``."""

from pathlib import Path
from typing import Any

import click

from .. import batch
from ..augment import Augmenter, HEDJitter, HSVJitter, StainBank, StainJitter, StainMixup
from ..batch.paths import regular_file
from ..batch.recoloring import MOST_COPIES
from ..slides.convert import Compression
from . import options
from .printing import finish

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
    "--copies",
    type=click.IntRange(1, MOST_COPIES),
    default=1,
    show_default=True,
    help="Of each input.",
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
    augmenter: Augmenter[Any]
    if bank is None:
        augmenter = _JITTERS[method](seed=seed)
    else:
        augmenter = StainMixup(StainBank.load(regular_file(bank)), seed=seed)
    result = batch.augment(
        inputs,
        out,
        augmenter,
        copies=copies,
        per_folder=per_folder,
        compression=compression,
        quality=quality,
        ome=ome,
        overwrite=overwrite,
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
