"""Macenko's method with the conventions of its first script: density is ``-ln((I + 1) / Io)``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core, _options
from .. import _shared
from .._shared import Planes, Rows
from . import _backend

#: The target of a normalizer that has not been fitted.
_DEFAULT_STAINS = ((0.5626, 0.7201, 0.4062), (0.2159, 0.8012, 0.5581))
_DEFAULT_STRENGTHS = (1.9705, 1.0308)


class Separator:
    """The steps of the method, at one setting of its options."""

    def __init__(self, backend: _backend.Backend, Io: float, alpha: float, beta: float) -> None:
        self._backend = backend
        self._white = _options.number("Io", Io, 1)
        self._alpha = _options.number("alpha", alpha, 0, 100)
        self._beta = _options.number("beta", beta, -np.inf)

    def tissue(self, pixels: NDArray[Any]) -> _core.compat.Tissue:
        """Return the densities of the pixels that reach `beta` in every channel."""
        tissue = _core.compat.Tissue(self._convention(pixels).density, pixels, least=self._beta)
        if len(tissue) < 2:
            raise self._backend.blank_error(
                f"the image is blank: {len(tissue)} pixels reach a density of beta={self._beta:g}"
            )
        return tissue

    def stains(
        self, tissue: _core.compat.Tissue, planes_of: Sequence[_core.compat.Tissue] | None = None
    ) -> Rows:
        """Return hematoxylin and eosin, within the tissue's plane or the mean of others'."""
        rows = tissue.macenko(self._alpha, nearest=self._backend.nearest, planes_of=planes_of)
        if rows is None:
            raise self._backend.blank_error(
                "the image is blank or of one hue, so it shows no two stains; "
                "its levels must be in 0..255, not 0..1"
            )
        return rows

    def unmix(self, pixels: NDArray[Any], stains: Rows) -> Planes:
        """Return signed least-squares concentrations."""
        return _shared.run_to_planes(self._convention(pixels).unmix(stains, None), pixels, 2)

    def strengths(self, planes: Planes) -> list[float]:
        """Return the 99th percentile of each stain."""
        return _shared.strengths(planes, nearest=self._backend.nearest)

    def separate(self, image: Any) -> tuple[Rows, Planes]:
        """Return an image's stains and their concentrations."""
        pixels = self._backend.pixels(image)
        stains = self.stains(self.tissue(pixels))
        return stains, self.unmix(pixels, stains)

    def draw(
        self, planes: Planes, stains: Rows, like: Any, first: _core.Pipeline | None = None
    ) -> Any:
        """Return the image of concentrations, which may go through a pipeline `first`."""
        pipeline = _core.compat.draw_bytes(_shared.padded(stains), self._white / 255)
        if first is not None:
            pipeline = first.then(pipeline)
        result = _shared.run(pipeline, planes.transpose(1, 2, 0), np.uint8)
        return self._backend.image(result, like, widen=True)

    def _convention(self, pixels: NDArray[Any]) -> _core.compat.Convention:
        gain = _shared.full_scale(pixels) / self._white
        return _core.compat.Convention(gain=gain, offset=1 / self._white, floor=1e-6)


class HasReference(_shared.ShowsOptions):
    """Holds the stains `HERef`, ``(3, 2)``, and their strengths `maxCRef`, ``(2,)``."""

    #: Each subclass names its own.
    conventions: _backend.Backend

    def __init__(self) -> None:
        self.set_reference(_DEFAULT_STAINS, _DEFAULT_STRENGTHS, like=None)

    def set_reference(self, stains: Any, strengths: Any, like: Any) -> None:
        """Set both attributes, on the device of the image `like`."""
        self.HERef = self.conventions.attribute(np.transpose(stains).copy(), like=like)
        self.maxCRef = self.conventions.attribute(strengths, like=like)

    def reference_stains(self) -> Rows:
        """Return `HERef` as rows."""
        return _shared.stain_rows(self.conventions.numbers(self.HERef).T)

    def gains(self, strengths: Sequence[float]) -> list[float]:
        """Return the factors from `strengths` to `maxCRef`."""
        return _shared.strength_gains(self.conventions.numbers(self.maxCRef), strengths)
