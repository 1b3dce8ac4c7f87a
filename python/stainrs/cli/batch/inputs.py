"""Turn the files and folders on a command line into a list of images and slides."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..._storage import PathLike
from ...errors import FileFormatError
from ...files.picture import ENCODING_OF_SUFFIX
from ...slides.formats import SLIDE_SUFFIXES, is_slide, open_slide
from .ledger import LEDGER_FOLDER
from .messages import Refusal, counted, say

_SUFFIXES = SLIDE_SUFFIXES | set(ENCODING_OF_SUFFIX)
_SUFFIX = re.compile(r"(\.ome)?\.[^./]+$", re.IGNORECASE)
_COMPANION = re.compile(r"(.+)[ ._-](?:label|macro|map|overview|thumb)\w*", re.IGNORECASE)
Identity = tuple[int, int]


@dataclass(frozen=True)
class Input:
    """An image or slide.

    No other input has its `name`, which is its place under the output folder. Inputs have the
    same `folder` only if they lie side by side. Both are relative, with forward slashes.
    """

    path: Path
    name: str
    folder: str
    is_slide: bool
    size: int = 0
    modified: int = 0
    identity: Identity | None = None

    @property
    def version(self) -> tuple[str, int, int]:
        """What changes when the file does."""
        return str(self.path), self.size, self.modified


def stem_of(name: str) -> str:
    """Drop the suffix; ``.ome.tif`` counts as one."""
    return _SUFFIX.sub("", name)


def identify(path: PathLike) -> Identity | None:
    """Return what is equal for two paths to one file, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


def find_inputs(
    arguments: Sequence[Path], exclude: Sequence[str] = (), *, out: Path | None = None
) -> list[Input]:
    """List images and slides in a repeatable order, passing over stray files and `out`.

    Names start inside a lone folder. With several arguments they start with each one's own name,
    or where those clash, from the folder that all have in common.
    """
    roots = list(dict.fromkeys(Path(os.path.abspath(each)) for each in arguments))  # noqa: PTH100
    output_folder = identify(out) if out else None
    found: dict[Path, str] = {}
    for root in roots:
        if not os.path.lexists(root):
            raise Refusal(f"there is no file or folder {root}")
        if not root.is_dir():
            found.setdefault(root, root.name)
        elif identify(root) == output_folder:
            raise Refusal(f"{root} is both an input and --out; choose another output folder")
        else:
            prefix = f"{root.name}/" if len(roots) > 1 and root.name else ""
            for path, name in _walk(root, prefix, {output_folder}):
                found.setdefault(path, name)
    # `match` refuses an empty pattern.
    patterns = [pattern.casefold() for pattern in exclude if PurePosixPath(pattern).parts]
    if excluded := {path for path, name in found.items() if _matches(name, patterns)}:
        say(f"Excluding {counted(len(excluded), 'file')}, such as {found[min(excluded)]}")
        found = {path: name for path, name in found.items() if path not in excluded}
    usable = {path: name for path, name in found.items() if path.suffix.lower() in _SUFFIXES}
    if not usable:
        raise Refusal(
            f"no images or slides in {', '.join(map(str, arguments[:3]))}; "
            f"looked for {' '.join(sorted(_SUFFIXES))}"
        )
    if strays := [name for path, name in found.items() if path not in usable]:
        say(f"Passing over {counted(len(strays), 'file')} of other kinds, such as {strays[0]}")
    if companions := _slide_companions(usable) - set(roots):
        labels = counted(len(companions), "label or overview")
        say(f"Passing over {labels}, such as {min(companions)}")
        usable = {path: name for path, name in usable.items() if path not in companions}
    names = dict(_one_file_per_slide(usable))
    if len(set(names.values())) < len(names):
        names = _from_common_folder(names)
    folders = {path.parent: name.rpartition("/")[0] or "." for path, name in names.items()}
    if len(set(folders.values())) < len(folders):
        folders = _from_common_folder(folders)
    return [_describe(path, name, folders[path.parent]) for path, name in names.items()]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """Tell whether the file or one of its folders has a name like a case-folded pattern."""
    path = PurePosixPath(name.casefold())
    return any(part.match(pattern) for pattern in patterns for part in (path, *path.parents))


def _from_common_folder(paths: Collection[Path]) -> dict[Path, str]:
    try:
        common = os.path.commonpath(list(paths))
    except ValueError:
        raise Refusal("inputs on different drives have the same names; run each alone") from None
    return {path: path.relative_to(common).as_posix() for path in paths}


def _walk(folder: Path, prefix: str, barred: set[Identity | None]) -> Iterator[tuple[Path, str]]:
    barred = barred | {identify(folder)}  # links may lead back up
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        raise Refusal(f"cannot list {folder}: {error.strerror}") from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        path = folder / entry.name
        if entry.is_file(follow_symlinks=False) or path.is_file() or not path.exists():
            yield path, prefix + entry.name  # a broken link is reported when it is read
        elif path.is_dir() and identify(path) not in barred:
            if os.path.lexists(path / LEDGER_FOLDER):
                say(f"Passing over {path}, which holds results of stainrs")
            else:
                yield from _walk(path, f"{prefix}{entry.name}/", barred)


def _slide_companions(files: Collection[Path]) -> set[Path]:
    """Return the label and overview pictures beside slides, which can identify a patient."""
    owners = {
        path: (path.parent, match[1])
        for path in files
        if (match := _COMPANION.fullmatch(stem_of(path.name)))
    }
    wanted = set(owners.values())
    places = ((path, (path.parent, stem_of(path.name))) for path in files)
    slides = {place for path, place in places if place in wanted and is_slide(path)}
    return {path for path, owner in owners.items() if owner in slides}


def _one_file_per_slide(files: dict[Path, str]) -> Iterator[tuple[Path, str]]:
    """Keep the first file of each DICOM series: any of them opens the whole slide."""
    seen = set()
    for path, name in files.items():
        if path.suffix.lower() == ".dcm":
            with suppress(FileFormatError), open_slide(path) as slide:
                series = path.parent, getattr(slide, "series", None) or name
                if series in seen:
                    continue
                seen.add(series)
        yield path, name


def _describe(path: Path, name: str, folder: str) -> Input:
    try:
        status = path.stat()
    except OSError:
        return Input(path, name, folder, is_slide=False)
    identity = status.st_dev, status.st_ino
    return Input(path, name, folder, is_slide(path), status.st_size, status.st_mtime_ns, identity)
