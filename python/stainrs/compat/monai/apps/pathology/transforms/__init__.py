"""The stain transforms."""

from .stain import *  # noqa: F403
