"""Small pieces of HTML that the page and its plot share."""

import html

import numpy as np

from ..batch.wording import printable
from ..profile import StainProfile


def text(value: str) -> str:
    """Return a user's text, safe inside an element or a quoted attribute."""
    return html.escape(printable(value))


def stain_colour(profile: StainProfile, index: int) -> str:
    """Return the CSS colour of one stain alone, at a density of 1."""
    light = np.exp(-np.maximum(profile.vectors[index], 0))
    return "#" + bytes(np.rint(255 * light).astype(np.uint8)).hex()


def strength(profile: StainProfile, index: int) -> float:
    """Return one stain's strength, or 0 if it was not estimated."""
    return 0.0 if profile.strength is None else float(profile.strength[index])
