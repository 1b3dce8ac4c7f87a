"""Write the concentrations of each input's stains."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from ..images.inputs import Images
from ..profile import StainProfile
from ..profile.presets import preset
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
    smooth: bool | None = None,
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
    smooth
        Whether to take the noise out of the maps. Unasked, that is done only for an image whose
        stains ``"bayes"`` finds by itself.
    nonnegative
        Solve for the best concentrations that are not negative.
    pictures
        Also show each image's stains, in ``NAME.stains.png``.
    """
    estimates_white = isinstance(profile, str)
    if profile is not None and (method is not None or (per_folder and not estimates_white)):
        raise OptionError("a profile leaves nothing to estimate, with a method or per folder")
    known = preset(profile) if isinstance(profile, str) else profile
    estimator = as_estimator(method or "bayes") if known is None else expecting(known)
    conversion = _Separation(estimator, known, estimates_white, smooth, nonnegative, pictures)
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
    estimates_white: bool
    smooth: bool | None
    nonnegative: bool
    pictures: bool

    def settings(self) -> object:
        given = (self.profile, self.estimator.reference)
        stains = [each and saved_form(each) for each in given]
        return repr(self.estimator), stains, self.estimates_white, self.smooth, self.nonnegative

    def names(self, item: Input, stem: str) -> list[str]:
        picture = [f"{stem}.stains.png"] if self.pictures and not item.is_slide else []
        return [f"{stem}.ome.tif", f"{stem}.json", *picture]

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        if item.is_slide:
            with open_slide(item.path) as slide:
                source = None
                if self.profile is None or self.estimates_white:
                    source = estimate_sampled(slide, self.estimator, effort.threads)
                profile = self._stains(source)
                write_concentrations(
                    slide, paths[0], profile, self.nonnegative, effort, smooth=bool(self.smooth)
                )
            profile.save(paths[1])
            return
        picture = read_picture(item.path)
        source = pooled
        if source is None and self.estimates_white:
            source = self.estimator.estimate(picture.pixels, channel_axis=-1)
        # The estimate knows the depth also of an image that is too dark to tell it.
        bits = Images(picture.pixels, -1).depths(source)[0] if source else None
        result = separation.separate(
            picture.pixels,
            self._stains(source) or self.estimator,
            smooth=self.smooth,
            nonnegative=self.nonnegative,
            channel_axis=-1,
            bits=bits,
        )
        write_concentration_array(result, paths[0], picture.scan, effort)
        result.profile.save(paths[1])
        if self.pictures:
            stains = np.hstack([result.render(name) for name in result.profile.names])
            paths[2].write_bytes(encode(Picture(stains, "png")))

    def _stains(self, source: Any) -> Any:
        """Return the stains to use, given the input's estimate if it has one."""
        if self.profile is None:
            return source
        # Against a white of 1, grey glass would count as stain.
        return self.profile.with_white(source.white) if self.estimates_white else self.profile
