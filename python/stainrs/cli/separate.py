"""``stainrs separate``."""

from pathlib import Path

import click
from click.core import ParameterSource

from .. import batch
from ..profile.presets import preset_names
from . import options
from .printing import finish


@click.command()
@options.inputs
@options.output_folder
@options.method("bayes")
@click.option(
    "--profile",
    metavar="PRESET_OR_JSON",
    type=options.TEXT,
    help="Fixed stains, to measure all inputs alike. A preset takes each input's own glass.",
)
@options.per_folder
@click.option(
    "--smooth/--no-smooth",
    default=None,
    help="Take the noise out. By default only where bayes finds an image's stains by itself.",
)
@click.option("--nonnegative", is_flag=True, help="Allow no negative concentrations.")
@click.option("--pictures", is_flag=True, help="Also show each image's stains, in NAME.stains.png.")
@options.workers
def separate(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    overwrite: bool,
    method: str,
    reference: str | None,
    profile: str | None,
    per_folder: bool,
    smooth: bool | None,
    nonnegative: bool,
    pictures: bool,
    scheduler: str | None,
) -> None:
    """Write each stain's concentration as OME-TIFF.

    NAME.ome.tif has one named float32 channel for each stain, in natural-log optical density.
    NAME.json holds the stains that were used.

    \b
    Examples:
      stainrs separate tile.png --pictures --out stains/
      stainrs separate ihc-slides/ --profile hdab --nonnegative --out stains/
    """
    chose_method = (
        click.get_current_context().get_parameter_source("method") != ParameterSource.DEFAULT
    )
    is_preset = profile in preset_names()
    if profile and (chose_method or reference or (per_folder and not is_preset)):
        raise click.UsageError("--profile leaves nothing for --method, --reference or --per-folder")
    result = batch.separate(
        inputs,
        out,
        profile if profile is None or is_preset else options.stains(profile),
        method=None if profile else options.estimator(method, reference),
        per_folder=per_folder,
        smooth=smooth,
        nonnegative=nonnegative,
        pictures=pictures,
        overwrite=overwrite,
        keep=options.files_among(profile, reference),
        exclude=exclude,
        scheduler=scheduler,
    )
    finish(result.failures)
