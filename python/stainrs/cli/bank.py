"""``stainrs bank``."""

from pathlib import Path

import click

from .. import batch
from ..batch.outputs import protect
from . import options
from .printing import finish


@click.command()
@options.inputs
@options.output_file(".json")
@options.per_folder
@options.method()
@options.workers
def bank(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    per_folder: bool,
    overwrite: bool,
    method: str,
    reference: str | None,
    scheduler: str | None,
) -> None:
    """Collect the stains of a cohort, for Mix-up.

    Each image or slide gets a profile, under its name. Each top folder is a domain, such as a
    hospital, and Mix-up draws evenly across domains.

    \b
    Examples:
      stainrs bank hospital-a/ hospital-b/ --out bank.json
      stainrs bank tiles/ --per-folder --out bank.json
    """
    protect([out], [], options.files_among(reference))
    result = batch.bank(
        inputs,
        options.estimator(method, reference),
        per_folder=per_folder,
        out=out,
        overwrite=overwrite,
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
