"""``stainrs measure``."""

from pathlib import Path

import click

from .. import batch
from ..measurement import DEFAULT_STAIN, DEFAULT_THRESHOLD
from . import options
from .printing import finish


@click.command()
@options.inputs
@options.output_file(".csv")
@click.option("--stain", type=options.TEXT, default=DEFAULT_STAIN, show_default=True)
@click.option(
    "--threshold",
    type=float,
    multiple=True,
    default=[DEFAULT_THRESHOLD],
    show_default=True,
    help="Positive above this density, in log10 units. Give it three times for an H-score.",
)
@click.option(
    "--profile",
    metavar="PRESET_OR_JSON",
    type=options.TEXT,
    help="The fixed vectors, if not those of the stain's usual pair. Glass is each input's own.",
)
@click.option(
    "--regions",
    metavar="FILE_OR_FOLDER",
    type=options.EXISTING_PATH,
    help="GeoJSON from QuPath: one file, or a folder with NAME.geojson for each input.",
)
@options.per_folder
@click.option(
    "--overlays",
    metavar="FOLDER",
    type=options.FilledPath(file_okay=False, path_type=Path),
    help="Show there what was counted in each input.",
)
@options.workers
def measure(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    overwrite: bool,
    stain: str,
    threshold: tuple[float, ...],
    profile: str | None,
    regions: Path | None,
    per_folder: bool,
    overlays: Path | None,
    scheduler: str | None,
) -> None:
    """Measure a stain, such as DAB, into a table.

    Each file or region gets a row: its area of tissue, the stain's mean density, the share of
    tissue that is positive, and flags where those cannot be trusted. Run it again to resume.

    \b
    Examples:
      stainrs measure ihc/ --stain dab --threshold 0.2 --overlays overlays/ --out dab.csv
      stainrs measure slides/ --regions annotations/ --out regions.csv
      stainrs measure slide.svs --threshold 0.2 --threshold 0.4 --threshold 0.6 --out h.csv
    """
    result = batch.measure(
        inputs,
        stain,
        threshold,
        profile=None if profile is None else options.stains(profile),
        regions=regions,
        per_folder=per_folder,
        out=out,
        overlays=overlays,
        overwrite=overwrite,
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
