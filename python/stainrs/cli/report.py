"""``stainrs report``."""

from pathlib import Path

import click

from .. import cohort
from . import options
from .printing import finish
from .target import TARGET_HELP, fit_normalizer


@click.command()
@options.inputs
@options.output_file(".html")
@click.option("--target", type=options.EXISTING_PATH, help=TARGET_HELP)
@options.method()
@options.workers
def report(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    overwrite: bool,
    target: Path | None,
    method: str,
    reference: str | None,
    scheduler: str | None,
) -> None:
    """Check a cohort's staining, on one web page.

    It flags other stainings, pen, and blank and faded inputs, and shows the spread of the stains
    by folder. With a --target it shows each input before and after normalization. The table is
    also written as CSV, beside the page.

    \b
    Examples:
      stainrs report cohort/ --out report.html
      stainrs report site-a/ site-b/ --target reference.png --out report.html
    """
    result = cohort.report(
        inputs,
        options.estimator(method, reference),
        out=out,
        normalizer=fit_normalizer(target, None, reference, exclude)[0] if target else None,
        overwrite=overwrite,
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
