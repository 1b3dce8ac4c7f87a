"""What stainrs raises. Each error is a `StainError` and the fitting built-in, and pickles."""

import warnings
from pathlib import Path

__all__ = [
    "FileFormatError",
    "ImageError",
    "NoTissueError",
    "NotFittedError",
    "OptionError",
    "ProfileError",
    "StainError",
    "StainKeyError",
    "StainMemoryError",
    "StainTypeError",
    "StainingWarning",
]

_PACKAGE = str(Path(__file__).parent)


class StainError(Exception):
    """The base of all errors that stainrs raises."""


class StainTypeError(StainError, TypeError):
    """An argument is of a type or dtype that cannot be used."""


class StainKeyError(StainError, KeyError):
    """There is no stain, key or domain of that name."""

    # KeyError would print the message in quotes.
    __str__ = Exception.__str__


class StainMemoryError(StainError, MemoryError):
    """An image or batch is too large for the memory that is left."""


class ImageError(StainError, ValueError):
    """An image, mask or output has the wrong shape or values."""


class ProfileError(StainError, ValueError):
    """Stain vectors, a profile or a bank cannot be used for this job."""


class NoTissueError(ProfileError):
    """A target shows too little tissue to learn a staining from."""


class OptionError(StainError, ValueError):
    """An option is out of range."""


class NotFittedError(StainError, ValueError):
    """A normalizer was used before it had a target."""


class FileFormatError(StainError, ValueError):
    """A file is damaged, of another kind, or from a newer version."""


class StainingWarning(UserWarning):
    """An image has another staining than the one that a call is about."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's line, however deep in the package the cause was found."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))
