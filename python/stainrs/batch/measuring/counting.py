"""Measure one file, tile by tile."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.affinity import translate

from ... import _core
from ..._parallel import map_in_threads
from ...images.inputs import Bits, Images
from ...measurement import Assay, Source
from ...profile import StainProfile
from ...slides.effort import Effort
from ...slides.formats import open_slide
from ...slides.sampling import estimate_sampled
from ...slides.slide import Slide, tiles_across
from ..inputs import Input
from .coverage import Runs, cover
from .overlay import Overlay
from .regions import Region, read_regions
from .rows import Measured, Row

#: A tile's row and column, and the number and runs of each area in it; None is the whole tile.
type _Visit = tuple[int, int, Sequence[tuple[int, Runs | None]]]
#: The verdicts on a tile with this top and left.
type _Reviewer = Callable[[NDArray[Any], int, int], NDArray[np.uint8] | None]

_TILES_PER_TASK = 16
#: Outlines that are drawn along the slide's edge stray a little past it.
_NOTABLY_OUTSIDE = 0.01


def measure_input(
    item: Input,
    assay: Assay,
    regions_file: Path | None,
    source: StainProfile | None,
    overlay_file: Path | None,
    effort: Effort,
) -> Measured:
    """Return the input's rows, and draw its overlay. Without a `source` it is estimated."""
    regions, problems = (None, []) if regions_file is None else read_regions(regions_file)
    with open_slide(item.path) as slide:
        if regions is not None:
            regions = list(_on_slide(regions, slide, problems))
            if not regions:
                return Measured([], problems)
        known, bits, pixels = _staining(item, slide, assay, source, effort)
        gauge = assay.gauge(known.profile, bits)
        overlay = None if overlay_file is None else Overlay(slide)
        tallies = _tally(slide, regions, gauge, _reviewer(gauge, pixels), overlay, effort)
    if overlay is not None and overlay_file is not None:
        overlay_file.write_bytes(overlay.draw(assay, known.profile, bits))
    pixel_area = math.prod(slide.pixel_size) if slide.pixel_size else None
    measurements = (assay.measurement(tally, known, pixel_area) for tally in tallies.tolist())
    rows = [Row(**asdict(each), file=item.name) for each in measurements]
    if regions is not None:
        rows = [_of_region(row, each, slide) for row, each in zip(rows, regions, strict=True)]
    return Measured(rows, problems)


def _staining(
    item: Input, slide: Slide, assay: Assay, pooled: StainProfile | None, effort: Effort
) -> tuple[Source, Bits, NDArray[Any] | None]:
    """Return the estimate, the depth (which may not be its folder's), and an image's pixels."""
    if item.is_slide:
        source = estimate_sampled(slide, assay.estimator, effort.threads)
        return Source.of(source), source.bits, None
    pixels = slide.read(0, 0, *slide.shape, alpha=True)
    known = assay.source_of(pixels) if pooled is None else Source.of(pooled)
    return known, Images(pixels, -1).depths(known.profile)[0], pixels


def _reviewer(gauge: _core.measure.Gauge, pixels: NDArray[Any] | None) -> _Reviewer:
    """Review an image whole, as `stainrs.measure` does, and a slide tile by tile."""
    if pixels is None:
        return lambda tile, top, left: gauge.review(tile)
    if (verdicts := gauge.review(pixels)) is None:
        return lambda tile, top, left: None
    return lambda tile, top, left: verdicts[top:, left:][: tile.shape[0], : tile.shape[1]]


def _on_slide(regions: list[Region], slide: Slide, problems: list[str]) -> Iterator[Region]:
    """Yield the regions that touch the slide, in its pixels, and add the others to `problems`."""
    top, left, height, width = slide.bounds  # QuPath counts from the scanned part's corner
    frame = shapely.box(0, 0, width, height)
    for region in regions:
        if region.area.is_empty or frame.intersection(region.area).area:
            yield replace(region, area=translate(region.area, left, top))
        else:
            problems.append(f"region {region.name} is off the slide of {width}x{height} pixels")


def _of_region(row: Row, region: Region, slide: Slide) -> Row:
    top, left, height, width = slide.bounds
    outside = region.area.difference(shapely.box(left, top, left + width, top + height)).area
    flags = ("no area",) if region.area.is_empty else row.flags
    if outside > _NOTABLY_OUTSIDE * region.area.area:
        flags += ("partly off the slide",)
    return replace(
        row,
        region=region.name,
        classification=region.classification,
        region_id=region.id,
        flags=flags,
    )


def _tally(
    slide: Slide,
    regions: list[Region] | None,
    gauge: _core.measure.Gauge,
    review: _Reviewer,
    overlay: Overlay | None,
    effort: Effort,
) -> NDArray[np.float64]:
    """Return a tally for each region, or one for the slide. Each tile is read at most once."""
    side = slide.tile_size

    def visit(visits: tuple[_Visit, ...]) -> tuple[int, list[int], list[list[float]]]:
        numbers, tallies = [], []
        for row, column, areas in visits:
            tile = slide.read_tile(row, column, alpha=True)
            verdicts = review(tile, row * side, column * side)
            covered = [runs and runs.in_tile(column * side, *tile.shape[:2]) for _, runs in areas]
            for (number, _), runs in zip(areas, covered, strict=True):
                numbers.append(number)
                if runs is None:
                    tallies.append(gauge.tally(tile, None, verdicts))
                else:
                    rectangle, mask = runs.mask()
                    within = None if verdicts is None else verdicts[rectangle]
                    tallies.append(gauge.tally(tile[rectangle], mask[None], within))
            if overlay is not None:
                overlay.add(row * side, column * side, slide.on_white(tile), verdicts, covered)
        return row, numbers, tallies

    totals = np.zeros((1 if regions is None else len(regions), _core.measure.TALLY_LENGTH))
    visits = _visits(slide, regions, everywhere=overlay is not None)
    tasks = batched(visits, _TILES_PER_TASK, strict=False)
    with closing(map_in_threads(visit, tasks, effort.threads)) as results:
        for row, numbers, tallies in results:
            np.add.at(totals, numbers, np.reshape(tallies, (-1, totals.shape[1])))
            if effort.progress is not None:
                effort.progress(row * side / slide.shape[0])
    return totals


def _visits(slide: Slide, regions: list[Region] | None, *, everywhere: bool) -> Iterator[_Visit]:
    (top, left, height, width), side = slide.bounds, slide.tile_size
    rows = range(top // side, tiles_across(min(top + height, slide.shape[0]), side))
    columns = range(left // side, tiles_across(min(left + width, slide.shape[1]), side))
    if regions is None:
        yield from ((row, column, [(0, None)]) for row in rows for column in columns)
        return
    areas = [region.area for region in regions]
    for row, covered in enumerate(cover(areas, slide.shape, side)):
        for column in columns if row in rows else ():
            if everywhere or column in covered:
                yield row, column, covered.get(column, ())
