"""``stainrs separate``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from .. import separation
from ..estimators import Estimator, Vahadane
from ..files.picture import Picture
from ..files.read import read_picture
from ..files.write import encode
from ..presets import preset_names
from ..profile import StainProfile
from ..slides.convert import write_concentration_array, write_concentrations
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.operations import measure
from . import options
from .batch.conversion import convert_all, saved_form
from .batch.inputs import Input, find_inputs
from .batch.workers import Workers


@click.command()
@options.inputs
@options.output_folder
@options.method("bayes")
@click.option(
    "--profile",
    metavar="PRESET_OR_JSON",
    help="Fixed stains, to measure all inputs alike. A preset takes each input's own glass.",
)
@options.per_folder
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
    measures_white = profile in preset_names()
    if profile and (chose_method or reference or (per_folder and not measures_white)):
        raise click.UsageError("--profile leaves nothing for --method, --reference or --per-folder")
    found = find_inputs(inputs, exclude, out=out)
    known = options.stains(profile) if profile else None
    estimator = Vahadane(reference=known) if known else options.estimator(method, reference)
    with Workers(scheduler) as workers:
        convert_all(
            found,
            _Separation(estimator, known, measures_white, nonnegative, pictures),
            out,
            workers,
            pool_with=estimator if per_folder else None,
            overwrite=overwrite,
            also_read=options.files_among(profile, reference),
        )


@dataclass(frozen=True)
class _Separation:
    estimator: Estimator
    profile: StainProfile | None
    measures_white: bool
    nonnegative: bool
    pictures: bool

    def settings(self) -> object:
        given = (self.profile, self.estimator.reference)
        stains = [each and saved_form(each) for each in given]
        return self.estimator.name, stains, self.measures_white, self.nonnegative

    def names(self, item: Input, stem: str) -> list[str]:
        picture = [f"{stem}.stains.png"] if self.pictures and not item.is_slide else []
        return [f"{stem}.ome.tif", f"{stem}.json", *picture]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        if item.is_slide:
            with open_slide(item.path) as slide:
                estimate = partial(measure, slide, self.estimator, effort.threads)
                profile = self._stains(pooled, estimate)
                write_concentrations(slide, paths[0], profile, self.nonnegative, effort)
            profile.save(paths[1])
            return
        picture = read_picture(item.path)
        estimate = partial(self.estimator.estimate, picture.pixels, channel_axis=-1)
        profile = self._stains(pooled, estimate) if self.profile else pooled
        result = separation.separate(
            picture.pixels,
            profile,
            method=None if profile else self.estimator,
            nonnegative=self.nonnegative,
            channel_axis=-1,
        )
        write_concentration_array(result, paths[0], picture.pixel_size, effort)
        result.profile.save(paths[1])
        if self.pictures:
            stains = np.hstack([result.render(name) for name in result.profile.names])
            paths[2].write_bytes(encode(Picture(stains, "png")))

    def _stains(self, pooled: Any, estimate: Callable[[], StainProfile]) -> StainProfile:
        if self.profile is None:
            return pooled or estimate()
        # Against a white of 1, grey glass would count as stain.
        if self.measures_white:
            return self.profile.with_white((pooled or estimate()).white)
        return self.profile
