import numpy as np
from numpy.typing import NDArray

def decode(data: bytes, grey: bool) -> NDArray[np.uint8] | None: ...
