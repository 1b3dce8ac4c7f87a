"""Pieces of messages."""


def printable(text: str) -> str:
    """Spell out what a terminal would obey or cannot encode; file names may hold anything."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in text
    )


def counted(number: int, noun: str) -> str:
    """Return "1 file" or "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
