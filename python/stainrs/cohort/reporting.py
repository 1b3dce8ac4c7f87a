"""Examine a cohort's files, and write the report."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from .._storage import PathLike
from ..batch.inputs import Input, Paths, Patterns, find_inputs
from ..batch.outputs import check_writable, claim_files, protect
from ..batch.paths import absolute
from ..batch.progress import Progress
from ..batch.results import Result, note
from ..batch.staining import DEFAULT_METHOD
from ..batch.wording import counted
from ..batch.workers import Task, Workers
from ..errors import OptionError
from ..estimators import Estimator, as_estimator
from ..normalize import BaseNormalizer
from .appearance import appearance_of
from .findings import Finding, compare
from .page import as_html
from .table import as_table
from .thumbnails import draw


def report(
    inputs: Paths,
    method: str | Estimator = DEFAULT_METHOD,
    *,
    out: PathLike | None = None,
    normalizer: BaseNormalizer[Any] | None = None,
    overwrite: bool = False,
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Result[list[Finding]]:
    """Find the inputs that are unlike the rest: other stainings, pen, blank and faded slides.

    The value has a `Finding` for every input, the unreadable too. For `inputs`, `exclude`,
    `scheduler` and `progress`, see `stainrs.batch`.

    Parameters
    ----------
    method
        How to find stains: a name or an estimator.
    out
        An ``.html`` file to write the page to. The table is written beside it, as ``.csv``.
    normalizer
        A fitted normalizer, to show each input before and after it.
    overwrite
        Replace those files even if they are not a report's, or were edited.
    """
    estimator, found = as_estimator(method), find_inputs(inputs, exclude)
    if out is None:
        with Workers(scheduler, progress) as workers:
            return workers.result(_examine(found, estimator, workers))
    page = absolute(out)
    if page.suffix.lower() != ".html":
        raise OptionError(f"the report's name must end in .html, unlike {out}")
    table = page.with_suffix(".csv")
    protect([page, table], found)
    check_writable(page)
    names = [page.name, table.name]
    with (
        claim_files(page.parent, names, maker="report", overwrite=overwrite) as write,
        Workers(scheduler, progress) as workers,
    ):
        findings = _examine(found, estimator, workers)
        thumbnails = draw(found, findings, normalizer, workers)
        write(page.name, as_html(findings, thumbnails, method=estimator.name))
        write(table.name, as_table(findings))
    flagged = sum(bool(finding.flags) for finding in findings)
    note(f"Wrote {out} and {table.name}: {counted(len(findings), 'file')}, {flagged:,} flagged.")
    return workers.result(findings)


def _examine(inputs: Sequence[Input], estimator: Estimator, workers: Workers) -> list[Finding]:
    tasks = [Task(item, partial(appearance_of, item, estimator)) for item in inputs]
    appearances = {inputs[index].name: each for index, each in workers.map("Estimating", tasks)}
    return compare(inputs, appearances, workers.failures)
