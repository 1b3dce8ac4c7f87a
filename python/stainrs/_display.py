"""Pictures of separations, for notebooks."""

import base64
import io
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ._images import Form

if TYPE_CHECKING:
    from .separation import Separation

_THUMBNAIL = 256


def separation_html(separation: Separation) -> str:
    """Return a thumbnail of each stain, for the first image if there are several."""
    concentrations = separation.concentrations
    if not concentrations.size:
        return escape(repr(separation))
    first = concentrations[0] if concentrations.ndim == 4 else concentrations
    step = -(-max(first.shape) // _THUMBNAIL)
    figures = []
    for name in separation.profile.names:
        picture = Form("array", np.uint8, False).make(
            separation._renderer(name), first[::step, ::step]
        )
        png = io.BytesIO()
        Image.fromarray(picture).save(png, "PNG")
        figures.append(
            '<figure style="display:inline-block;margin:0.3em">'
            f'<img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
            f"<figcaption>{escape(name)}</figcaption></figure>"
        )
    return "".join(figures)
