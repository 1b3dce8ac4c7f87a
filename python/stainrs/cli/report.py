"""``stainrs report``."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._storage import atomic_path
from ..batch.inputs import Input, find_inputs
from ..batch.outputs import protect, protect_other_kinds
from ..batch.results import note
from ..batch.staining import estimate_groups, group_inputs, pixels_of
from ..batch.wording import counted
from ..batch.workers import Task, Workers
from ..files.write import encode_jpeg
from ..normalize import BaseNormalizer
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.resample import overview
from . import options
from .cohort.findings import Row, flag
from .cohort.page import as_html
from .cohort.table import HEADER_START, as_csv
from .printing import finish
from .target import TARGET_HELP, fit_normalizer

_THUMBNAIL_SIDE = 140
_THUMBNAIL_QUALITY = 80
_MOST_THUMBNAILS = 500


@click.command()
@options.inputs
@options.output_file(".html")
@click.option("--target", type=options.EXISTING_PATH, help=TARGET_HELP)
@options.method()
@options.workers
def report(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    overwrite: bool,
    target: Path | None,
    method: str,
    reference: str | None,
    scheduler: str | None,
) -> None:
    """Show a cohort's staining on one web page.

    The page has each input's stains, their spread by folder, and flags on outliers and blanks.
    With a --target it shows each input before and after normalization. The table is also
    written as CSV, beside the page.

    \b
    Examples:
      stainrs report cohort/ --out report.html
      stainrs report site-a/ site-b/ --target reference.png --out report.html
    """
    found, estimator = find_inputs(inputs, exclude), options.estimator(method, reference)
    table = out.with_suffix(".csv")
    protect([out, table], found)
    if not overwrite:
        protect_other_kinds(out, "<title>Stain report</title>")
        protect_other_kinds(table, HEADER_START)
    normalizer = fit_normalizer(target, None, reference, exclude)[0] if target else None
    with Workers(scheduler) as workers:
        profiles = estimate_groups(group_inputs(found, per_folder=False), estimator, workers)
        rows = [Row(item.name, item.folder, profiles.get(item.name)) for item in found]
        flag(rows)
        shown = _worth_showing(rows)
        tasks = [Task(found[i], partial(_thumbnails, found[i], normalizer)) for i in shown]
        for index, thumbnails in workers.map("Drawing", tasks):
            rows[shown[index]].thumbnails = thumbnails
        for item, row in zip(found, rows, strict=True):
            if failure := workers.failures.get(item.path):
                row.flags.append(str(failure).replace(str(item.path), item.path.name))
        page = as_html(rows, method=method, normalized=normalizer is not None)
        out.parent.mkdir(parents=True, exist_ok=True)
        for path, content in ((out, page), (table, as_csv(rows))):
            with atomic_path(path) as unfinished:
                unfinished.write_bytes(content)
        flagged = sum(bool(row.flags) for row in rows)
        note(f"Wrote {out} and {table}: {counted(len(rows), 'file')}, {flagged:,} flagged.")
    finish(workers.failures)


def _worth_showing(rows: Sequence[Row]) -> list[int]:
    """Keep the page small: up to half of its pictures are outliers, the rest evenly spread."""

    def spread(indices: list[int], most: int) -> list[int]:
        count = min(most, len(indices))
        return [indices[i * len(indices) // count] for i in range(count)]

    outliers = set(spread([i for i, row in enumerate(rows) if row.outlier], _MOST_THUMBNAILS // 2))
    others = [i for i, row in enumerate(rows) if row.profile and i not in outliers]
    return sorted([*outliers, *spread(others, _MOST_THUMBNAILS - len(outliers))])


def _thumbnails(
    item: Input, normalizer: BaseNormalizer[Any] | None, effort: Effort
) -> tuple[bytes, ...]:
    with open_slide(item.path) as slide:
        views = [overview(slide, 2 * _THUMBNAIL_SIDE)]
        if normalizer is not None:
            source = normalizer.estimate(pixels_of(item, normalizer, effort), channel_axis=-1)
            views.append(normalizer.transform(views[0], source=source, channel_axis=-1))
    return tuple(map(_as_jpeg, views))


def _as_jpeg(pixels: NDArray[Any]) -> bytes:
    extra_bits = max(int(pixels.max()).bit_length() - 8, 0)  # uint16 may hold 12-bit data
    image = Image.fromarray((pixels >> extra_bits).astype(np.uint8))
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return bytes(encode_jpeg(np.asarray(image), _THUMBNAIL_QUALITY))
