"""Read the regions that QuPath exports as GeoJSON, and find each input's file of them."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from ...errors import FileFormatError
from ..inputs import Input, stem_of
from ..paths import regular_file
from ..results import RunError

#: Room for some hundred thousand outlined cells.
MAX_BYTES = 256 << 20
_SUFFIXES = (".geojson", ".json")
_FARTHEST = 1e9


@dataclass(frozen=True)
class Region:
    """An area in pixels of full resolution. Without a name, it is called by its number."""

    name: str
    classification: str
    id: str
    area: shapely.Geometry


def read_regions(path: Path) -> tuple[list[Region], list[str]]:
    """Return a file's regions, and what is wrong with each that cannot be used."""
    regions, problems = [], []
    for number, feature in enumerate(_features(path), start=1):
        try:
            regions.append(_region(feature, number))
        except shapely.errors.ShapelyError, LookupError, AttributeError, TypeError, ValueError:
            problems.append(f"region {number} has no valid geometry")
    return regions, problems


def _features(path: Path) -> list[Any]:
    if regular_file(path).stat().st_size > MAX_BYTES:
        raise FileFormatError(f"{path} is over {MAX_BYTES >> 20} MiB; export only the annotations")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise FileFormatError(f"{path} is not valid JSON: {error}") from None
    match content:
        case [] | {"features": []}:
            raise FileFormatError(f"{path} holds no regions")
        case [*features] | {"features": [*features]}:
            return features
        case {"geometry": _} | {"coordinates": _} | {"geometries": _}:
            return [content]
    raise FileFormatError(f"{path} is not GeoJSON: it has no features")


def _region(feature: Any, number: int) -> Region:
    outline = shape(feature.get("geometry", feature))
    if not (np.abs(shapely.get_coordinates(outline)) < _FARTHEST).all():
        raise ValueError
    # Outlines drawn by hand cross themselves. Lines and points are left with no area.
    mended = shapely.make_valid(outline, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(mended)
    area = shapely.union_all(parts[shapely.area(parts) > 0])
    properties = feature.get("properties") or {}
    match properties.get("classification"):
        case {"names": [*names]}:  # a derived class, such as "Tumor: Positive"
            classification = ": ".join(map(str, names))
        case {"name": str(classification)} | str(classification):
            pass
        case _:
            classification = ""
    name = properties.get("name") or number
    return Region(str(name), classification, str(feature.get("id", "")), area)


def pair_with_regions(inputs: Sequence[Input], regions: Path) -> list[tuple[Input, Path | None]]:
    """Give each input its file of regions, or else a `problem`.

    One file serves all inputs. In a folder, an input's file has its name, with or without its
    suffix, and lies in the same subfolder or at the top.
    """
    if not regions.exists():
        raise RunError(f"there is no file or folder {regions}")
    if not regions.is_dir():
        return [(item, regular_file(regions)) for item in inputs]
    paths = sorted(path for path in regions.rglob("*") if path.suffix.lower() in _SUFFIXES)
    files = {path.relative_to(regions).with_suffix(path.suffix.lower()): path for path in paths}
    by_name = {_spelling(name.as_posix()): path for name, path in files.items()}

    def file_of(item: Input) -> Path | None:
        names = (item.name, PurePosixPath(item.name).name)
        stems = (stem for name in names for stem in (name, stem_of(name), name.rpartition(".")[0]))
        wanted = (_spelling(stem + suffix) for stem in stems for suffix in _SUFFIXES)
        return next((by_name[name] for name in wanted if name in by_name), None)

    chosen = list(map(file_of, inputs))
    uses = Counter(chosen)
    pairs = []
    for item, path in zip(inputs, chosen, strict=True):
        problem = item.problem
        if path is None:
            problem = problem or f"{item.path} has no {stem_of(item.name)}.geojson in {regions}"
        elif uses[path] > 1:
            problem = f"{path} fits {item.path} and other inputs; name it {item.name}.geojson"
        pairs.append((replace(item, problem=problem), path))
    return pairs


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFC", name)
