"""Messages on standard error."""

import sys

import click
from tqdm import tqdm


class Refusal(click.ClickException):
    """The run cannot start or go on. Status 1 is kept for runs in which only some files failed."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def say(message: str) -> None:
    """Print a line without disturbing the progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Spell out what a terminal would obey or cannot encode; file names may hold anything."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in text
    )


def counted(number: int, noun: str) -> str:
    """Return "1 file" or "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
