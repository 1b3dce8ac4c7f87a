"""The stain transforms."""

from .transforms import *  # noqa: F403
