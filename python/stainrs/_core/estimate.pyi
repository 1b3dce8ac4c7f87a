from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from . import Profile

type Fitted = tuple[Profile, int, dict[str, float]]
type _Masks = NDArray[np.bool_] | None

@final
class Options:
    def __new__(
        cls, references: Sequence[Profile], white: Sequence[float] | None, least_sample: int
    ) -> Options: ...

@final
class Method:
    @staticmethod
    def default() -> Method: ...
    @staticmethod
    def given(stains: Profile) -> Method: ...
    @staticmethod
    def macenko(percentile: float) -> Method: ...
    @staticmethod
    def vahadane(sparsity: float) -> Method: ...

@final
class Summary:
    def __new__(
        cls,
        tissue: Sequence[float],
        whites: Sequence[float],
        depth: int,
        area: int,
        shows_glass: bool,
    ) -> Summary: ...
    @staticmethod
    def of(images: NDArray[Any], masks: _Masks, options: Options, index: int) -> Summary: ...
    @property
    def area(self) -> int: ...
    def parts(self) -> tuple[list[float], list[float], int, int, bool]: ...
    def merge(self, other: Summary) -> Summary: ...
    def stained(self, options: Options) -> list[list[float]]: ...
    def fit(self, options: Options, method: Method) -> Fitted: ...

def fit_each(
    images: NDArray[Any], masks: _Masks, options: Options, method: Method
) -> list[Fitted]: ...
def tissue_mask(
    images: NDArray[Any], options: Options, profile: Profile | None, out: NDArray[np.bool_]
) -> None: ...
