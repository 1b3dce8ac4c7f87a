"""Messages on standard error, and the exit status."""

import logging
import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager

import click
from tqdm import tqdm

from ..batch.wording import counted, printable


class Refusal(click.ClickException):
    """The run cannot start or go on. Status 1 is kept for runs in which only some files failed."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Error: " if record.levelno >= logging.ERROR else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def printing_log() -> Iterator[None]:
    """Print what the package logs during the block."""
    log, handler = logging.getLogger("stainrs"), _AboveProgressBar()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def finish(failures: Sized) -> None:
    """End with status 1 if any file failed."""
    if len(failures):
        click.echo(f"{counted(len(failures), 'file')} failed; see above.", err=True)
        raise click.exceptions.Exit(1)
