"""Pictures for notebooks."""

import base64
import io
from collections.abc import Mapping
from html import escape

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def figures_html(pictures: Mapping[str, NDArray[np.uint8]]) -> str:
    """Return the pictures side by side, each over its name."""
    figures = []
    for name, picture in pictures.items():
        Image.fromarray(picture).save(png := io.BytesIO(), "PNG")
        figures.append(
            '<figure style="display:inline-block;margin:0.3em">'
            f'<img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
            f"<figcaption>{escape(name)}</figcaption></figure>"
        )
    return "".join(figures)
