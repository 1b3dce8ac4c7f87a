"""What a run returns, raises and logs."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ..errors import StainError
from .wording import printable

log = logging.getLogger("stainrs.batch")


class RunError(StainError, RuntimeError):
    """A run cannot start or go on, as when it would lose a file or the disk is full."""


@dataclass(frozen=True)
class Result[Value]:
    """What a run over many files gave.

    Attributes
    ----------
    value
        What the function says that it returns.
    failures
        The error of each input that could not be processed, by its absolute path.
    """

    value: Value
    failures: dict[Path, StainError]


def note(message: str, level: int = logging.INFO) -> None:
    """Log one line."""
    log.log(level, printable(message))
