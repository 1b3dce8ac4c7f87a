"""``stainrs normalize``."""

from pathlib import Path

import click

from .. import batch
from ..slides.convert import Compression
from . import options
from .printing import finish
from .target import NORMALIZERS, TARGET_HELP, fit_normalizer


@click.command()
@options.inputs
@click.option("--target", required=True, type=options.EXISTING_PATH, help=TARGET_HELP)
@options.output_folder
@options.per_folder
@click.option(
    "--method",
    type=click.Choice(NORMALIZERS),
    help="A published method, in place of the default, which is safe on any image.",
)
@options.reference
@options.storage
@options.workers
def normalize(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    target: Path,
    out: Path,
    overwrite: bool,
    per_folder: bool,
    method: str | None,
    reference: str | None,
    quality: int,
    compression: Compression | None,
    ome: bool,
    scheduler: str | None,
) -> None:
    """Give images and slides a target's staining.

    Folders keep their structure and images their format. A slide becomes NAME.tif, a tiled
    pyramid without its label or free text.

    \b
    Examples:
      stainrs normalize images/ --target reference.png --out normalized/
      stainrs normalize tiles/ --per-folder --target target.json --out normalized/
      stainrs normalize *.svs --target good.svs --compression lossless --out normalized/
    """
    normalizer, target_files = fit_normalizer(target, method, reference, exclude)
    result = batch.normalize(
        inputs,
        out,
        normalizer,
        per_folder=per_folder,
        compression=compression,
        quality=quality,
        ome=ome,
        overwrite=overwrite,
        keep=target_files,
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
