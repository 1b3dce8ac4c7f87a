"""The record, inside an output folder, of which results are finished and how they were made."""

import hashlib
import json
import os
import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from .claims import Claim
from .results import RunError
from .wording import counted

LEDGER_FOLDER = ".stainrs"


def digest(value: object) -> str:
    """Return a short fingerprint of a JSON value."""
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=12).hexdigest()


def partial_path(folder: Path, name: str) -> Path:
    """Return a fresh place for an unfinished file: a worker thought dead may still be writing."""
    return folder / f"{digest(name)}.{uuid.uuid4().hex}.partial"


class Provenance(NamedTuple):
    """Fingerprints of an input's path, of the settings, and of the state of the files read."""

    origin: str
    settings: str
    versions: str


class Entry(NamedTuple):
    """How a file was made, and its size and time then."""

    provenance: Provenance
    size: int
    modified: int


def read_journals(out: Path) -> dict[str, list[Entry]]:
    """Return what runs recorded of the files that they wrote into a folder, by name."""
    entries = defaultdict(list)
    for journal in (out / LEDGER_FOLDER).glob("*.jsonl"):
        with suppress(OSError):  # another user's
            for line in journal.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a last line may be torn
                    name, provenance, *stamp = json.loads(line)
                    entries[name].append(Entry(Provenance(*provenance), *stamp))
    return dict(entries)


class Ledger:
    """Moves finished files into place, and knows them again in a later run.

    A file is recorded before it is moved and counts only while it matches its record, so a run
    may die at any point. Each run claims its names and appends to a journal of its own, so runs
    on different inputs may share a folder. A run that publishes nothing leaves nothing.
    """

    def __init__(self, out: Path) -> None:
        self.out = out
        self.folder = out / LEDGER_FOLDER
        self._journal: TextIO | None = None
        self._made_folders: set[Path] = set()
        self._entries: dict[str, list[Entry]] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._claim = self._cleanup.enter_context(Claim(self.folder))
        return self

    def __exit__(self, *exception: object) -> None:
        if self._journal is not None:
            # On a full disk its last line is lost, and that file is made again.
            with suppress(OSError):
                self._journal.close()
        self._cleanup.close()

    @property
    def ignores_case(self) -> bool:
        """Whether the file system takes names that differ in case for the same."""
        return self.folder.with_name(self.folder.name.upper()).exists()

    def claim(self, names: Collection[str]) -> None:
        """Reserve the files that this run is about, and read what is known of them."""
        self._claim.reserve(names)
        self._entries = read_journals(self.out)
        self._discard_partials(names)
        self._cleanup.callback(self._discard_partials, names)

    def holds(self, name: str, provenance: Provenance) -> bool:
        """Tell whether the file is there, untouched, and made just so."""
        return any(entry.provenance == provenance for entry in self._standing(name))

    def owns(self, name: str, provenance: Provenance) -> bool:
        """Tell whether the file is an untouched result of this input, and so may be replaced."""
        # A power cut can leave a result empty.
        is_empty = name in self._entries and self._stamp(name)[:1] == (0,)
        entries = self._entries[name] if is_empty else self._standing(name)
        return any(entry.provenance.origin == provenance.origin for entry in entries)

    def protect_foreign(self, planned: Mapping[str, Provenance]) -> None:
        """Refuse to replace files that these inputs do not own."""
        foreign = [
            name
            for name, provenance in planned.items()
            if os.path.lexists(self.out / name) and not self.owns(name, provenance)
        ]
        if foreign:
            raise RunError(
                f"{counted(len(foreign), 'file')} not made from these inputs, or edited since, "
                f"would be replaced, such as {self.out / foreign[0]}; choose another --out, or "
                "pass --overwrite"
            )

    def made_otherwise(self, settings: str) -> list[str]:
        """List the files in the folder that were made with other settings."""
        return [
            name
            for name, entries in self._entries.items()
            if any(entry.provenance.settings != settings for entry in entries)
            and any(entry.provenance.settings != settings for entry in self._standing(name))
        ]

    def publish(self, name: str, partial: Path, provenance: Provenance) -> None:
        """Record a complete file, then move it to its name."""
        status = partial.stat()
        if self._journal is None:
            journal = self.folder / f"{uuid.uuid4().hex}.jsonl"
            self._journal = journal.open("a", 1, encoding="ascii")
        entry = Entry(provenance, status.st_size, status.st_mtime_ns)
        self._journal.write(json.dumps([name, *entry]) + "\n")
        destination = self.out / name
        if destination.parent not in self._made_folders:
            destination.parent.mkdir(parents=True, exist_ok=True)
            self._made_folders.add(destination.parent)
        partial.replace(destination)

    def _standing(self, name: str) -> list[Entry]:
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

    def _discard_partials(self, names: Collection[str]) -> None:
        if leftovers := list(self.folder.glob("*.partial")):
            ours = set(map(digest, names))
            for path in leftovers:
                if path.name.partition(".")[0] in ours:
                    path.unlink(missing_ok=True)
