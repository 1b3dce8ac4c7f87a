"""The colours of stains, for notebooks."""

from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import ArrayLike, NDArray


def table(
    labels: Sequence[str], vectors: NDArray[np.float64], strength: ArrayLike, white: ArrayLike
) -> str:
    """Return an HTML table with a ramp of each stain's colour, from glass to full strength."""
    amounts = np.linspace(0, np.broadcast_to(strength, len(labels)), 6).T
    light = np.multiply(white, np.exp(-amounts[..., None] * vectors[:, None]))
    ramps = np.rint(255 * light.clip(0, 1)).astype(np.uint8)
    rows = []
    for label, vector, ramp in zip(labels, vectors, ramps, strict=True):
        stops = ",".join(f"#{color.tobytes().hex()}" for color in ramp)
        rows.append(
            f"<tr><th>{escape(label)}</th>"
            f'<td style="width:12em;background:linear-gradient(to right,{stops})"></td>'
            f"<td>{vector.round(3).tolist()}</td></tr>"
        )
    return f"<table>{''.join(rows)}</table>"
