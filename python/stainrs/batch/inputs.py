"""Turn files and folders into a list of images and slides."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .._storage import PathLike
from ..errors import FileFormatError
from ..files.picture import ENCODING_OF_SUFFIX
from ..slides.formats import SLIDE_SUFFIXES, is_slide, open_slide
from .ledger import LEDGER_FOLDER, read_journals
from .paths import absolute, identify
from .results import RunError, note
from .wording import counted

type Paths = PathLike | Iterable[PathLike]
type Patterns = str | Iterable[str]

_SUFFIXES = SLIDE_SUFFIXES | set(ENCODING_OF_SUFFIX)
_SUFFIX = re.compile(r"(\.ome)?\.[^./]+$", re.IGNORECASE)
_COMPANION = re.compile(r"(.+)[ ._-](?:label|macro|map|overview|thumb)\w*", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    """An image or slide; or, with a `problem`, a file or folder that cannot be opened.

    No other input has its `name`, which is its place under the output folder. Inputs have the
    same `folder` only if they lie side by side. Both are relative, with forward slashes.
    """

    path: Path
    name: str
    folder: str
    is_slide: bool = False
    size: int = 0
    modified: int = 0
    problem: str | None = None

    @property
    def version(self) -> tuple[str, int, int]:
        """What changes when the file does."""
        return str(self.path), self.size, self.modified


def stem_of(name: str) -> str:
    """Drop the suffix; ``.ome.tif`` counts as one."""
    return _SUFFIX.sub("", name)


def find_inputs(
    paths: Paths, exclude: Patterns = (), *, out: PathLike | None = None, keep_links: bool = False
) -> list[Input]:
    """List images and slides in a repeatable order, passing over stray files and the folder `out`.

    Names start inside a lone folder. With several paths they start with each one's own name,
    or where those clash, from the folder that all have in common. A file that symbolic links
    give several names is listed once, unless `keep_links` is set.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    roots = list(dict.fromkeys(map(absolute, given)))
    search = _Search(roots, identify(out) if out else None)
    found = search.found
    found = _without(_excluded(found, exclude), found, "Excluding {}", "file")
    found = _without(search.results(), found, "Passing over {} of stainrs", "result")
    strays = {path for path in found if path.suffix.lower() not in _SUFFIXES} - set(search.problems)
    if len(strays) == len(found):
        raise RunError(
            f"no images or slides in {', '.join(map(str, roots[:3])) or 'the inputs'}; "
            f"looked for {' '.join(sorted(_SUFFIXES))}"
        )
    found = _without(strays, found, "Passing over {} of other kinds", "file")
    files = [path for path in found if path not in search.problems and path.is_file()]
    labels = _slide_companions(files) - set(roots)
    found = _without(labels, found, "Passing over {}", "label or overview")
    if not keep_links:
        aliases = _aliases([path for path in files if path in found])
        found = _without(aliases, found, "Passing over {} to other inputs", "link")
    repeats = set(_rest_of_each_series([path for path in files if path in found]))
    names = {path: name for path, name in found.items() if path not in repeats}
    if len(set(names.values())) < len(names):
        names = _from_common_folder(names)
    folders = {path.parent: name.rpartition("/")[0] or "." for path, name in names.items()}
    if len(set(folders.values())) < len(folders):
        folders = _from_common_folder(folders)
    return [
        _describe(path, name, folders[path.parent], search.problems.get(path))
        for path, name in names.items()
    ]


class _Search:
    """Every visible file under some roots, by name. What cannot be listed counts as a file."""

    def __init__(self, roots: Sequence[Path], out: Hashable | None) -> None:
        self.found: dict[Path, str] = {}
        self.problems: dict[Path, str] = {}
        self._roots = set(roots)
        self._output_folders: list[Path] = []
        for root in roots:
            if not os.path.lexists(root):
                raise RunError(f"there is no file or folder {root}")
            if not root.is_dir():
                self.found.setdefault(root, root.name)
                if root.exists() and not root.is_file():
                    self.problems[root] = f"{root} is not a regular file"
            elif identify(root) == out:
                raise RunError(f"{root} is both an input and --out; choose another output folder")
            else:
                self._walk(root, root.name if len(roots) > 1 else "", {out} - {None})

    def results(self) -> set[Path]:
        """Return the files that runs wrote into subfolders."""
        folders = set(self._output_folders) - self._roots
        return {out / name for out in folders for name in read_journals(out)} - self._roots

    def _walk(self, folder: Path, name: str, barred: set[Hashable]) -> None:
        barred = barred | {identify(folder)} - {None}  # links may lead back up
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            self._fail(folder, name or folder.name, error)
            return
        for entry in entries:
            if entry.name == LEDGER_FOLDER:
                self._output_folders.append(folder)
            if entry.name.startswith("."):
                continue
            path, inner = folder / entry.name, f"{name}/{entry.name}".removeprefix("/")
            try:
                if not entry.is_dir():
                    self.found.setdefault(path, inner)
                elif identify(path) not in barred:
                    self._walk(path, inner, barred)
            except OSError as error:  # a link into a locked folder
                self._fail(path, inner, error)

    def _fail(self, path: Path, name: str, error: OSError) -> None:
        self.found.setdefault(path, name)
        self.problems[path] = f"cannot list {path}: {error.strerror}"


def _without(
    unwanted: Collection[Path], found: dict[Path, str], wording: str, noun: str
) -> dict[Path, str]:
    if names := [name for path, name in found.items() if path in unwanted]:
        note(f"{wording.format(counted(len(names), noun))}, such as {names[0]}")
    return {path: name for path, name in found.items() if path not in unwanted}


def _excluded(found: dict[Path, str], exclude: Patterns) -> set[Path]:
    """Return the files that, or one of whose folders, have a name like a pattern."""
    given = [exclude] if isinstance(exclude, str) else exclude
    # `match` refuses an empty pattern.
    patterns = [pattern.casefold() for pattern in given if PurePosixPath(pattern).parts]

    def matches(name: PurePosixPath) -> bool:
        return any(part.match(pattern) for pattern in patterns for part in (name, *name.parents))

    return {path for path, name in found.items() if matches(PurePosixPath(name.casefold()))}


def _aliases(files: Iterable[Path]) -> set[Path]:
    """Return all names of each file but the one that goes through the fewest links."""
    names = defaultdict(list)
    for path in files:
        names[path.resolve()].append(path)

    def links(path: Path) -> int:
        return sum(part.is_symlink() for part in (path, *path.parents))

    several = (paths for paths in names.values() if len(paths) > 1)
    return {path for paths in several for path in sorted(paths, key=links)[1:]}


def _from_common_folder(paths: Collection[Path]) -> dict[Path, str]:
    try:
        common = os.path.commonpath(list(paths))
    except ValueError:
        raise RunError("inputs on different drives have the same names; run each alone") from None
    return {path: path.relative_to(common).as_posix() for path in paths}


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


def _rest_of_each_series(files: Iterable[Path]) -> Iterator[Path]:
    """Yield all but the first file of each DICOM series: any of them opens the whole slide."""
    seen = set()
    for path in files:
        if path.suffix.lower() == ".dcm":
            with suppress(FileFormatError), open_slide(path) as slide:
                series = path.parent, getattr(slide, "series", None) or path
                if series in seen:
                    yield path
                seen.add(series)


def _describe(path: Path, name: str, folder: str, problem: str | None) -> Input:
    if problem is not None:
        return Input(path, name, folder, problem=problem)
    try:
        status = path.stat()
    except OSError as error:
        return Input(path, name, folder, problem=f"cannot read {path}: {error.strerror}")
    if not stat.S_ISREG(status.st_mode):
        return Input(path, name, folder, problem=f"{path} is not a regular file")
    return Input(path, name, folder, is_slide(path), status.st_size, status.st_mtime_ns)
