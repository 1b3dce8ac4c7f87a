"""The record, inside an output folder, of which results are finished and how they were made."""

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

LEDGER_FOLDER = ".stainrs"


def digest(value: object) -> str:
    """Return a short fingerprint of a JSON value."""
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=12).hexdigest()


def partial_path(folder: Path, name: str) -> Path:
    """Return a fresh place for an unfinished file: a worker thought dead may still be writing."""
    return folder / f"{digest(name)}.{uuid.uuid4().hex}.partial"


class Recipe(NamedTuple):
    """Fingerprints of an input's path, of the settings, and of the state of the files read."""

    origin: str
    settings: str
    versions: str


class _Entry(NamedTuple):
    recipe: Recipe
    size: int
    modified: int


class Ledger:
    """Moves finished files into place, and knows them again in a later run.

    A file is recorded before it is moved and counts only while it matches its record, so a run
    may die at any point. Each run appends to a journal of its own, so runs on different inputs
    may share a folder.
    """

    def __init__(self, out: Path) -> None:
        self.out = out
        self.folder = out / LEDGER_FOLDER
        self._journal: TextIO | None = None
        self._made_folders: set[Path] = set()
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self.folder.mkdir(parents=True, exist_ok=True)
        for journal in self.folder.glob("*.jsonl"):
            for line in journal.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a last line may be torn
                    name, recipe, *stamp = json.loads(line)
                    self._entries[name].append(_Entry(Recipe(*recipe), *stamp))

    @property
    def ignores_case(self) -> bool:
        """Whether the file system takes names that differ in case for the same."""
        return self.folder.with_name(self.folder.name.upper()).exists()

    def owns(self, name: str, recipe: Recipe) -> bool:
        """Tell whether the file is an untouched result of this input, and so may be replaced."""
        # A power cut can leave a result empty.
        is_empty = name in self._entries and self._stamp(name)[:1] == (0,)
        entries = self._entries[name] if is_empty else self._standing(name)
        return any(entry.recipe.origin == recipe.origin for entry in entries)

    def holds(self, name: str, recipe: Recipe) -> bool:
        """Tell whether the file is there, untouched, and made just so."""
        return any(entry.recipe == recipe for entry in self._standing(name))

    def made_otherwise(self, settings: str) -> list[str]:
        """List the files in the folder that were made with other settings."""
        return [
            name
            for name, entries in self._entries.items()
            if any(entry.recipe.settings != settings for entry in entries)
            and any(entry.recipe.settings != settings for entry in self._standing(name))
        ]

    def _standing(self, name: str) -> list[_Entry]:
        if name not in self._entries:
            return []
        stamp = self._stamp(name)
        return [entry for entry in self._entries[name] if (entry.size, entry.modified) == stamp]

    def _stamp(self, name: str) -> tuple[int, ...]:
        try:
            status = (self.out / name).stat()
        except OSError:
            return ()
        return status.st_size, status.st_mtime_ns

    def discard_partials(self, names: Iterable[str]) -> None:
        """Remove what any run left unfinished of these files."""
        if leftovers := list(self.folder.glob("*.partial")):
            ours = set(map(digest, names))
            for path in leftovers:
                if path.name.partition(".")[0] in ours:
                    path.unlink(missing_ok=True)

    def publish(self, name: str, partial: Path, recipe: Recipe) -> None:
        """Record a complete file, then move it to its name."""
        status = partial.stat()
        if self._journal is None:
            self._journal = (self.folder / f"{uuid.uuid4().hex}.jsonl").open(
                "a", 1, encoding="ascii"
            )
        entry = _Entry(recipe, status.st_size, status.st_mtime_ns)
        self._journal.write(json.dumps([name, *entry]) + "\n")
        destination = self.out / name
        if destination.parent not in self._made_folders:
            destination.parent.mkdir(parents=True, exist_ok=True)
            self._made_folders.add(destination.parent)
        partial.replace(destination)

    def close(self) -> None:
        """Close the journal; on a full disk its last line is lost, and that file is made again."""
        if self._journal is not None:
            with suppress(OSError):
                self._journal.close()
