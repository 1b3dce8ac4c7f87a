"""Measure many files into one table, skipping those that an earlier run finished."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..._core import __version__
from ..._storage import PathLike
from ...errors import FileFormatError
from ...measurement import DEFAULT_STAIN, DEFAULT_THRESHOLD, Assay, Thresholds
from ...profile import StainProfile
from ..conversion import remove_superseded, stopping_when_full
from ..inputs import Input, Paths, Patterns, find_inputs
from ..ledger import LEDGER_FOLDER, Ledger, Provenance, digest, partial_path
from ..outputs import claim_files, name_outputs, protect
from ..paths import absolute
from ..progress import Progress
from ..results import Result, note
from ..staining import estimate_groups, group_inputs
from ..wording import counted
from ..workers import Task, Workers
from .counting import measure_input
from .regions import pair_with_regions
from .rows import Journal, Measured, Row, as_table

_PROBLEMS_NAMED = 10


def measure(
    inputs: Paths,
    stain: str = DEFAULT_STAIN,
    threshold: Thresholds = DEFAULT_THRESHOLD,
    *,
    profile: StainProfile | str | None = None,
    regions: PathLike | None = None,
    per_folder: bool = False,
    out: PathLike | None = None,
    overlays: PathLike | None = None,
    overwrite: bool = False,
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Result[list[Row]]:
    """Measure a stain in images and slides, with a row for each file or each of its regions.

    An input with a region that cannot be measured is among the failures, and keeps its other rows.

    Parameters
    ----------
    stain, threshold, profile
        As in `stainrs.measure`.
    regions
        A GeoJSON file from QuPath for all inputs, or a folder with ``NAME.geojson`` for each.
    per_folder
        Look for glass in all images of a folder together, as for tiles of one slide.
    out
        A CSV file for the rows. With it, a run skips what an earlier one finished.
    overlays
        A folder for a picture of what was counted in each input, ``NAME.overlay.png``.
    overwrite
        Replace files that this function did not write, or that were edited since.
    """
    assay = Assay.of(stain, threshold, profile)
    table, folder = (None if path is None else absolute(path) for path in (out, overlays))
    found = find_inputs(inputs, exclude, out=folder)
    pairs = [(item, None) for item in found]
    paired = pairs if regions is None else pair_with_regions(found, absolute(regions))
    vectors = assay.stains.vectors.tolist()
    settings = digest([__version__, vectors, assay.stain, assay.thresholds, per_folder])
    with ExitStack() as stack:
        stack.enter_context(stopping_when_full(table.parent if table else folder or Path()))
        workers = stack.enter_context(Workers(scheduler, progress))
        readable = workers.readable(item for item, _ in paired)
        images = [item for item in readable if not item.is_slide]
        groups = group_inputs(images, per_folder=True) if per_folder else {}
        jobs = _plan([pair for pair in paired if pair[0].problem is None], groups, settings)
        journal = None
        if table is not None:
            protect([table], found, (job.regions for job in jobs if job.regions))
            files = claim_files(table.parent, [table.name], maker="measure", overwrite=overwrite)
            write = stack.enter_context(files)
            kept = table.parent / LEDGER_FOLDER / f"{digest(table.name)}.rows"
            journal = stack.enter_context(closing(Journal(kept, {job.key for job in jobs})))
        finished = {} if journal is None else journal.finished
        ledger = None if folder is None else stack.enter_context(Ledger(folder))
        undrawn = set() if ledger is None else _claim_overlays(jobs, ledger, found, overwrite)
        stack.callback(workers.close)  # first, so that none writes after the ledger tidies up

        due = [job for job in jobs if job.key not in finished or job.overlay in undrawn]
        needed = {job.group: groups[job.group] for job in due if job.group is not None}
        pooled = estimate_groups(needed, assay.estimator, workers)
        drawings = [partial_path(ledger.folder, job.overlay) if ledger else None for job in due]
        tasks = [
            job.task(assay, pooled.get(job.group or ""), drawing)
            for job, drawing in zip(due, drawings, strict=True)
        ]
        for index, measured in workers.map("Measuring", tasks):
            job, drawing = due[index], drawings[index]
            if ledger is not None and drawing is not None and measured.rows:
                ledger.publish(job.overlay, drawing, job.provenance)
            finished[job.key] = measured
            if journal is not None:
                journal.add(job.key, measured)

        rows = _collect(jobs, finished, workers)
        if table is not None and rows:
            write(table.name, as_table(rows, assay, has_regions=regions is not None))
            flagged = sum(bool(row.flags) for row in rows)
            skipped = f"; {len(jobs) - len(due):,} already done" if len(due) < len(jobs) else ""
            note(f"Wrote {counted(len(rows), 'row')} ({flagged:,} flagged) to {out}{skipped}.")
    return workers.result(rows)


@dataclass
class _Job:
    input: Input
    regions: Path | None
    group: str | None
    provenance: Provenance
    overlay: str = ""

    @property
    def key(self) -> str:
        return digest([self.input.name, self.provenance])

    def task(
        self, assay: Assay, source: StainProfile | None, drawing: Path | None
    ) -> Task[Measured]:
        work = partial(measure_input, self.input, assay, self.regions, source, drawing)
        return Task(self.input, work)


def _plan(
    pairs: Sequence[tuple[Input, Path | None]], groups: dict[str, list[Input]], settings: str
) -> list[_Job]:
    versions = {key: digest([item.version for item in members]) for key, members in groups.items()}
    jobs = []
    for item, regions in pairs:
        group = item.folder if groups and not item.is_slide else None
        state = digest([item.version, group and versions[group], regions and _version(regions)])
        jobs.append(_Job(item, regions, group, Provenance(digest(str(item.path)), settings, state)))
    return jobs


def _version(path: Path) -> object:
    if not os.path.exists(path):  # noqa: PTH110 - a broken link is reported when it is read
        return None
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def _claim_overlays(
    jobs: Sequence[_Job], ledger: Ledger, inputs: Sequence[Input], overwrite: bool
) -> set[str]:
    """Name each job's overlay, and return the names of those that are yet to be drawn."""
    names = name_outputs(
        [job.input for job in jobs],
        lambda _, stem: [f"{stem}.overlay.png"],
        ignore_case=ledger.ignores_case,
    )
    for job, [name] in zip(jobs, names, strict=True):
        job.overlay = name
    ledger.claim([job.overlay for job in jobs])
    planned = {
        job.overlay: job.provenance for job in jobs if not ledger.holds(job.overlay, job.provenance)
    }
    protect((ledger.out / name for name in planned), inputs)
    if not overwrite:
        ledger.protect_foreign(planned)
    if jobs:
        remove_superseded(planned, jobs[0].provenance.settings, ledger)
    return set(planned)


def _collect(jobs: Sequence[_Job], finished: dict[str, Measured], workers: Workers) -> list[Row]:
    rows = []
    for job in jobs:
        own, problems = finished.get(job.key, ([], []))
        rows += own
        if problems:
            named = "; ".join(problems[:_PROBLEMS_NAMED])
            more = len(problems) - _PROBLEMS_NAMED
            message = f"{job.input.path}: in {job.regions}, {named}"
            message += f"; and {more:,} more" if more > 0 else ""
            workers.fail(job.input.path, FileFormatError(message))
    return rows
