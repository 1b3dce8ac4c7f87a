from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def of_images(
    images: NDArray[Any],
    masks: NDArray[np.bool_] | None,
    expected: Sequence[tuple[Sequence[float] | None, int | None]],
) -> list[tuple[int | None, bool]]: ...
def of_white(white: Sequence[float]) -> int | None: ...
def white_at(white: Sequence[float], bits: int | None) -> list[float]: ...
