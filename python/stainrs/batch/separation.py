"""Write the concentrations of each input's stains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import separation
from .._storage import PathLike
from ..errors import OptionError
from ..estimators import Estimator, as_estimator
from ..files.picture import Picture
from ..files.read import read_picture
from ..files.write import encode
from ..presets import preset
from ..profile import StainProfile
from ..slides.convert import write_concentration_array, write_concentrations
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.sampling import estimate_sampled
from .conversion import Written, convert_all, saved_form
from .inputs import Input, Paths, Patterns, find_inputs
from .progress import Progress
from .staining import expecting
from .workers import Workers


def separate(
    inputs: Paths,
    out: PathLike,
    profile: StainProfile | str | None = None,
    *,
    method: str | Estimator | None = None,
    per_folder: bool = False,
    nonnegative: bool = False,
    pictures: bool = False,
    overwrite: bool = False,
    keep: Sequence[Path] = (),
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Written:
    """Write concentrations as ``NAME.ome.tif`` and stains as ``NAME.json``; else as `normalize`.

    Parameters
    ----------
    profile
        Fixed stains. A profile is used as it is; the name of a preset takes each input's glass.
    method
        How to find the stains otherwise, as in `stainrs.separate`.
    nonnegative
        Solve for the best concentrations that are not negative.
    pictures
        Also show each image's stains, in ``NAME.stains.png``.
    """
    measures_white = isinstance(profile, str)
    if profile is not None and (method is not None or (per_folder and not measures_white)):
        raise OptionError("a profile leaves nothing to estimate, with a method or per folder")
    known = preset(profile) if isinstance(profile, str) else profile
    estimator = as_estimator(method or "bayes") if known is None else expecting(known)
    conversion = _Separation(estimator, known, measures_white, nonnegative, pictures)
    found = find_inputs(inputs, exclude, out=out, keep_links=True)
    with Workers(scheduler, progress) as workers:
        pool_with = estimator if per_folder else None
        return convert_all(
            found, conversion, out, workers, pool_with=pool_with, overwrite=overwrite, keep=keep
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
        return repr(self.estimator), stains, self.measures_white, self.nonnegative

    def names(self, item: Input, stem: str) -> list[str]:
        picture = [f"{stem}.stains.png"] if self.pictures and not item.is_slide else []
        return [f"{stem}.ome.tif", f"{stem}.json", *picture]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        if item.is_slide:
            with open_slide(item.path) as slide:
                estimate = partial(estimate_sampled, slide, self.estimator, effort.threads)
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
        write_concentration_array(result, paths[0], picture.scan, effort)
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
