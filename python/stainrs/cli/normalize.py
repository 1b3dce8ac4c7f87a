"""``stainrs normalize``."""

from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import click

from ..normalize import BaseNormalizer
from ..slides.convert import Compression, Storage
from ..slides.effort import Effort
from . import options
from .batch.conversion import convert_all, saved_form
from .batch.inputs import Input, find_inputs
from .batch.recoloring import recolored_name, write_copies
from .batch.workers import Workers
from .target import NORMALIZERS, TARGET_HELP, fit_normalizer


@click.command()
@options.inputs
@click.option("--target", required=True, type=options.EXISTING_PATH, help=TARGET_HELP)
@options.output_folder
@options.per_folder
@click.option(
    "--method",
    type=click.Choice(NORMALIZERS),
    help="A published method, in place of the default that guards glass and weak stains.",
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
    found = find_inputs(inputs, exclude, out=out)
    normalizer, target_files = fit_normalizer(target, method, reference)
    with Workers(scheduler) as workers:
        convert_all(
            found,
            _Normalization(normalizer, Storage(compression, quality, ome)),
            out,
            workers,
            pool_with=normalizer if per_folder else None,
            overwrite=overwrite,
            also_read=target_files,
        )


@dataclass(frozen=True)
class _Normalization:
    normalizer: BaseNormalizer[Any]
    storage: Storage

    def settings(self) -> object:
        return saved_form(self.normalizer), astuple(self.storage)

    def names(self, item: Input, stem: str) -> list[str]:
        return [recolored_name(item, stem, self.storage)]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        write_copies(
            item,
            [self.normalizer.transform],
            paths,
            source=pooled,
            method=self.normalizer,
            storage=self.storage,
            effort=effort,
        )
