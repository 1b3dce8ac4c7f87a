from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from . import Profile, estimate

HALO: int

type _WithPosterior = tuple[estimate.Fitted, dict[str, Any]]
type _Evidence = tuple[float, Sequence[float], float]

def smooth(
    profile: Profile,
    whites: Sequence[Sequence[float]],
    images: NDArray[Any],
    masks: estimate._Masks,
    out: NDArray[np.float32],
) -> dict[str, Any]: ...

@final
class Estimator:
    def __new__(
        cls,
        mode: str,
        options: estimate.Options,
        solver: str,
        tolerance: float,
        max_iterations: int,
    ) -> Estimator: ...
    def summarize(self, images: NDArray[Any], masks: estimate._Masks, index: int) -> Summary: ...
    def fit(self, summary: Summary) -> _WithPosterior: ...
    def separate(
        self, images: NDArray[Any], masks: estimate._Masks, out: NDArray[np.float32]
    ) -> _WithPosterior: ...

@final
class Summary:
    def __new__(
        cls, sample: estimate.Summary, spectrum: Sequence[float], evidence: _Evidence
    ) -> Summary: ...
    @property
    def area(self) -> int: ...
    def parts(self) -> tuple[estimate.Summary, list[float], _Evidence]: ...
    def merge(self, other: Summary) -> Summary: ...
