"""Pictures of profiles and separations, for notebooks."""

import base64
import io
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ._images import Form
from .density import od_to_rgb

if TYPE_CHECKING:
    from .profile import StainProfile
    from .separation import Separation

_THUMBNAIL = 256


def profile_html(profile: StainProfile) -> str:
    """Return a table with a ramp of each stain's colour, from glass to full strength."""
    strength = np.full(profile.n_stains, 1.5) if profile.strength is None else profile.strength
    densities = np.linspace(0, strength, 6).T[..., None] * profile.vectors[:, None]
    ramps = od_to_rgb(densities, white=profile.white, channel_axis=-1)
    rows = []
    for name, vector, ramp in zip(profile.names, profile.vectors, ramps, strict=True):
        stops = ",".join(f"#{color.tobytes().hex()}" for color in ramp)
        rows.append(
            f"<tr><th>{escape(name)}{' (missing)' * (name in profile.missing)}</th>"
            f'<td style="width:12em;background:linear-gradient(to right,{stops})"></td>'
            f"<td>{vector.round(3).tolist()}</td></tr>"
        )
    return f"<table>{''.join(rows)}</table>"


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
