"""Write recoloured copies of an input: an image in its own format, a slide as a pyramid."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...files.read import read_picture
from ...files.write import encode
from ...slides.convert import Storage, write_recolored
from ...slides.effort import Effort
from ...slides.formats import open_slide
from ...slides.methods import Method
from ...slides.operations import measure
from .inputs import Input, stem_of


def recolored_name(item: Input, stem: str, storage: Storage, tag: str = "") -> str:
    """Return the name of a copy; `tag` goes before the suffix."""
    if item.is_slide:
        return stem + tag + (".ome.tif" if storage.ome else ".tif")
    own_stem = stem_of(item.name)
    return own_stem + tag + item.name.removeprefix(own_stem)


def write_copies(
    item: Input,
    recolorings: Sequence[Callable[..., Any]],
    paths: Sequence[Path],
    *,
    source: Any,
    method: Method | None,
    storage: Storage,
    effort: Effort,
) -> None:
    """Write ``recolor(pixels, source=source)`` to each path; `method` finds a missing source."""
    if item.is_slide:
        with open_slide(item.path) as slide:
            if source is None and method is not None:
                source = measure(slide, method, effort.threads)
            for recolor, path in zip(recolorings, paths, strict=True):
                each_tile = partial(recolor, source=source, channel_axis=-1)
                write_recolored(slide, path, each_tile, storage, effort)
        return
    picture = read_picture(item.path)
    if source is None and method is not None and len(paths) > 1:  # a lone copy estimates itself
        source = method.estimate(picture.pixels, channel_axis=-1)
    for recolor, path in zip(recolorings, paths, strict=True):
        pixels = recolor(picture.pixels, source=source, channel_axis=-1)
        path.write_bytes(encode(replace(picture, pixels=pixels), storage.quality))
