"""Decide where each result goes, and refuse plans that would lose a file."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .inputs import Input, identify, stem_of
from .messages import Refusal

Namer = Callable[[Input, str], list[str]]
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
                raise Refusal(
                    f"{owner.path} and {item.path} would both be written to {name}; "
                    "pass a folder that holds both, or give each its own --out"
                )
    return outputs


def protect(outputs: Iterable[Path], inputs: Iterable[Input], others: Iterable[Path] = ()) -> None:
    """Refuse to write over an input, or over another file that the run reads."""
    taken = {item.identity for item in inputs} | set(map(identify, others))
    taken.discard(None)
    for path in outputs:
        if identify(path) in taken:
            raise Refusal(f"{path} is an input and would be overwritten; choose another --out")


def protect_other_kinds(path: Path, mark: str) -> None:
    """Refuse to replace a file unless it begins as this command's own do, with `mark` in it."""
    if path.exists():
        with path.open("rb") as file:
            if mark.encode() not in file.read(1024):
                raise Refusal(
                    f"{path} is a file of another kind; choose another --out, or pass --overwrite"
                )
