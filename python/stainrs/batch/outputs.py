"""Decide where each result goes, and refuse plans that would lose a file."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .inputs import Input, stem_of
from .ledger import Ledger, Provenance, partial_path
from .paths import identify, regular_file
from .results import RunError

type Namer = Callable[[Input, str], list[str]]
"""Gives an input's output names, from a stem that includes the folder."""


def name_outputs(inputs: Sequence[Input], namer: Namer, *, ignore_case: bool) -> list[list[str]]:
    """Name each input's outputs. Where ``a.svs`` and ``a.ndpi`` would meet, suffixes are kept."""

    def spelling(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold() if ignore_case else name

    outputs = [namer(item, stem_of(item.name)) for item in inputs]
    uses = Counter(spelling(name) for names in outputs for name in names)
    owners: dict[str, Input] = {}
    for index, item in enumerate(inputs):
        if any(uses[spelling(name)] > 1 for name in outputs[index]):
            outputs[index] = namer(item, item.name)
        for name in outputs[index]:
            owner = owners.setdefault(spelling(name), item)
            if owner is not item:
                raise RunError(
                    f"{owner.path} and {item.path} would both be written to {name}; "
                    "pass a folder that holds both, or give each its own --out"
                )
    return outputs


def protect(outputs: Iterable[Path], inputs: Iterable[Input], others: Iterable[Path] = ()) -> None:
    """Refuse to write over an input, or over another file that the run reads."""
    existing = {identify(path): path for path in outputs}
    existing.pop(None, None)
    if existing:
        for source in (*(item.path for item in inputs), *others):
            if path := existing.get(identify(source)):
                raise RunError(f"{path} is an input and would be overwritten; choose another --out")


def protect_other_kinds(path: Path, mark: str) -> None:
    """Refuse to replace a file unless it begins as this command's own do, with `mark` in it."""
    if regular_file(path).exists():
        with path.open("rb") as file:
            if mark.encode() not in file.read(1024):
                raise RunError(
                    f"{path} is a file of another kind; choose another --out, or pass --overwrite"
                )


def check_writable(path: Path) -> None:
    """Refuse, before the work is done, a file that could not be written after it."""
    folder = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise RunError(f"cannot write {path}: {folder} is not a folder that you may write to")


@contextmanager
def claim_files(
    folder: Path, names: Sequence[str], *, maker: str, overwrite: bool
) -> Iterator[Callable[[str, bytes], None]]:
    """Reserve a few files, and yield a function that writes one of them, atomically.

    Without `overwrite`, a file is replaced only if the same `maker` wrote it and nobody has
    edited it since.
    """
    provenance = Provenance(maker, "", "")
    with Ledger(folder.absolute()) as ledger:
        ledger.claim(names)
        if not overwrite:
            ledger.protect_foreign(dict.fromkeys(names, provenance))

        def write(name: str, content: bytes) -> None:
            if not overwrite:  # again, since the work may have taken hours
                ledger.protect_foreign({name: provenance})
            unfinished = partial_path(ledger.folder, name)
            unfinished.write_bytes(content)
            ledger.publish(name, unfinished, provenance)

        yield write
