from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from . import Profile

FOREIGN: int
CHROMOGEN: int
TALLY_LENGTH: int

@final
class Gauge:
    def __new__(
        cls,
        source: Profile,
        stains: Profile,
        unmixing: Sequence[float],
        thresholds: Sequence[float],
    ) -> Gauge: ...
    def review(self, image: NDArray[Any]) -> NDArray[np.uint8] | None: ...
    def tally(
        self,
        image: NDArray[Any],
        masks: NDArray[np.bool_] | None,
        verdicts: NDArray[np.uint8] | None,
    ) -> list[float]: ...
