"""The error for blank images."""

from ....errors import NoTissueError


class TissueMaskException(NoTissueError):
    """The image shows no tissue to estimate stains from."""
