"""Versioned JSON files, written atomically."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import FileFormatError, StainError

type PathLike = str | os.PathLike[str]
type Fields = dict[str, Any]

#: Each version only added fields, whose readers know what their absence means.
VERSION = 2
#: Room for a bank of several hundred thousand profiles.
MAX_BYTES = 512 * 2**20


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    path = Path(path).resolve()
    partial = path.with_name(f".{os.urandom(6).hex()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def save(path: PathLike, kind: str, fields: Fields) -> None:
    """Write `fields` as a file of the format ``stainrs.<kind>``."""
    document = {"format": f"stainrs.{kind}", "version": VERSION, **fields}
    content = f"{_layout(document)}\n".encode()
    if len(content) > MAX_BYTES:
        raise FileFormatError(f"the {kind} is over {MAX_BYTES >> 20} MiB; pool it with groups=")
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def load[T](path: PathLike, kind: str, build: Callable[[Fields], T]) -> T:
    """Read a file of the format ``stainrs.<kind>``, and `build` the object from its fields."""
    fields = read(path)
    if fields["format"] != f"stainrs.{kind}":
        raise FileFormatError(f"{path} holds a {fields['format']}, not a stainrs.{kind}")
    try:
        return build(fields)
    except (StainError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FileFormatError(f"{path} is damaged: {error}") from error
    except KeyError as error:
        raise FileFormatError(f"{path} is damaged: the field {error} is missing") from error


def read(path: PathLike) -> Fields:
    """Return the fields of a stainrs file of any kind, in a version that we know."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise FileFormatError(f"{path} is over {MAX_BYTES >> 20} MiB, so it is no stainrs file")
    try:
        fields = json.loads(Path(path).read_bytes(), object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError) as error:
        raise FileFormatError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(fields, dict) or not str(fields.get("format")).startswith("stainrs."):
        raise FileFormatError(f'{path} is no stainrs file: its "format" is missing or foreign')
    version = fields.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise FileFormatError(
            f"{path} is in format version {version}, and this stainrs reads up to version "
            f"{VERSION}; upgrade stainrs"
        )
    if version not in range(1, VERSION + 1):
        raise FileFormatError(f'{path} is damaged: its "version" is {version!r}')
    return fields


def _unique_keys(pairs: list[tuple[str, Any]]) -> Fields:
    fields: Fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the field {key!r} stands twice")
        fields[key] = value
    return fields


def _layout(value: object, indent: str = "\n") -> str:
    """Format JSON with one field to a line; `json.dumps` would give each number its own."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        fields = (f"{_layout(key)}: {_layout(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(fields) + indent + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[" + ", ".join(_layout(item, indent) for item in value) + "]"
    return json.dumps(value, ensure_ascii=True, allow_nan=False)
