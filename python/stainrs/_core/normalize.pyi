from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from . import Pipeline, Profile
from .estimate import Options, Summary

@final
class Colors:
    def __new__(
        cls,
        method: str,
        rows: Sequence[Sequence[float]],
        white: Sequence[float],
        tissue_pixels: float,
        bits: int | None = None,
    ) -> Colors: ...
    @staticmethod
    def of(summary: Summary, options: Options, method: str) -> Colors: ...
    @staticmethod
    def of_each(
        images: NDArray[Any], masks: NDArray[np.bool_] | None, options: Options, method: str
    ) -> list[Colors]: ...
    @property
    def rows(self) -> list[list[float]]: ...
    @property
    def white(self) -> list[float]: ...
    @property
    def bits(self) -> int | None: ...
    @property
    def tissue_pixels(self) -> float: ...
    def pipeline(self, target: Colors) -> Pipeline: ...

def agreement(source: Profile, target: Profile) -> float: ...
def between_profiles(
    source: Profile,
    target: Profile,
    standard: Profile | None,
    recipe: str,
    match_strength: bool | None,
) -> Pipeline: ...
