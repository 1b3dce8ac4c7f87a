"""Turn each input into files in an output folder, skipping what an earlier run finished."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from .._core import __version__
from .._storage import PathLike
from ..estimators.pooling import Pooling
from ..slides.effort import Effort
from .inputs import Input
from .ledger import Ledger, Provenance, digest, partial_path
from .outputs import name_outputs, protect
from .paths import absolute
from .results import Result, RunError, note
from .staining import estimate_groups, group_inputs
from .wording import counted
from .workers import Task, Workers, is_disk_full

type Written = Result[dict[Path, list[Path]]]
"""The files that stand for each input, whether this run made them or an earlier one."""


class Conversion(Protocol):
    """What a command does to one input. It must pickle."""

    def settings(self) -> object:
        """Return, as a JSON value, all that the results depend on besides the inputs."""

    def names(self, item: Input, stem: str) -> list[str]:
        """Return the names of the files to make."""

    def write(self, item: Input, pooled: Any, paths: list[Path], effort: Effort) -> None:
        """Write those files to `paths`; `pooled` is the folder's estimate, or None."""


@dataclass(frozen=True)
class _Job:
    input: Input
    names: list[str]
    group: str | None
    provenance: Provenance


def convert_all(
    inputs: Sequence[Input],
    conversion: Conversion,
    out: PathLike,
    workers: Workers,
    *,
    pool_with: Pooling[Any] | None = None,
    overwrite: bool = False,
    keep: Sequence[Path] = (),
) -> Written:
    """Run the conversion. With `pool_with`, the images of each folder share one estimate."""
    out, inputs = absolute(out), workers.readable(inputs)
    settings = digest(
        [__version__, type(conversion).__name__, conversion.settings(), bool(pool_with)]
    )
    images = [item for item in inputs if not item.is_slide]
    groups = group_inputs(images, per_folder=True) if pool_with else {}
    # The workers stop first, so that none writes after the ledger has tidied up.
    with stopping_when_full(out), Ledger(out) as ledger, closing(workers):
        jobs = _plan(inputs, conversion, groups, settings, ledger)
        ledger.claim([name for job in jobs for name in job.names])
        due = [job for job in jobs if not all(ledger.holds(n, job.provenance) for n in job.names)]
        planned = {name: job.provenance for job in due for name in job.names}
        protect((out / name for name in planned), inputs, keep)
        if not overwrite:
            ledger.protect_foreign(planned)
        remove_superseded(planned, settings, ledger)

        pooled = {}
        if pool_with is not None:
            needed = {job.group: groups[job.group] for job in due if job.group is not None}
            pooled = estimate_groups(needed, pool_with, workers)
        written = _write(due, conversion, pooled, ledger, workers)
        skipped = f"; {len(jobs) - len(due):,} already done" if len(due) < len(jobs) else ""
        note(f"Processed {counted(written, 'file')} into {out}{skipped}.")
        if others := ledger.made_otherwise(settings):
            note(
                f"Note: the folder also holds {counted(len(others), 'file')} made with other "
                f"settings, such as {others[0]}"
            )
    done = (job for job in jobs if job.input.path not in workers.failures)
    return workers.result({job.input.path: [out / name for name in job.names] for job in done})


def remove_superseded(planned: dict[str, Provenance], settings: str, ledger: Ledger) -> None:
    """Remove results of other settings, so that a run that dies leaves no mixture."""
    others = (name for name in ledger.made_otherwise(settings) if name in planned)
    if superseded := [name for name in others if ledger.owns(name, planned[name])]:
        note(f"Replacing {counted(len(superseded), 'result')} made with other settings.")
    for name in superseded:
        (ledger.out / name).unlink(missing_ok=True)


def saved_form(value: Any) -> str:
    """Return the JSON that a normalizer, profile or bank saves, to recognise it by."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "value.json")
        value.save(path)
        return path.read_text(encoding="utf-8")


def _plan(
    inputs: Sequence[Input],
    conversion: Conversion,
    groups: dict[str, list[Input]],
    settings: str,
    ledger: Ledger,
) -> list[_Job]:
    outputs = name_outputs(inputs, conversion.names, ignore_case=ledger.ignores_case)
    versions = {key: digest([item.version for item in members]) for key, members in groups.items()}
    jobs = []
    for item, names in zip(inputs, outputs, strict=True):
        group = item.folder if groups and not item.is_slide else None
        state = digest([item.version, group and versions[group]])
        jobs.append(_Job(item, names, group, Provenance(digest(str(item.path)), settings, state)))
    return jobs


def _write(
    jobs: list[_Job],
    conversion: Conversion,
    pooled: dict[str, Any],
    ledger: Ledger,
    workers: Workers,
) -> int:
    jobs = [job for job in jobs if job.input.path not in workers.failures]
    tasks = [
        Task(
            job.input,
            partial(_attempt, conversion, job, pooled.get(job.group or ""), ledger.folder),
        )
        for job in jobs
    ]
    written = 0
    for index, partials in workers.map("Writing", tasks):
        job = jobs[index]
        try:
            for name, path in zip(job.names, partials, strict=True):
                ledger.publish(name, path, job.provenance)
            written += 1
        except OSError as error:
            if is_disk_full(error):
                raise
            message = f"cannot store the result for {job.input.path}: {error}"
            workers.fail(job.input.path, RunError(message))
    return written


def _attempt(
    conversion: Conversion, job: _Job, pooled: Any, folder: Path, effort: Effort
) -> list[Path]:
    paths = [partial_path(folder, name) for name in job.names]
    conversion.write(job.input, pooled, paths, effort)
    return paths


@contextmanager
def stopping_when_full(out: Path) -> Iterator[None]:
    """Turn a full disk into a message that says how to go on."""
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise RunError(f"no space is left in {out}; free some and run again to resume") from None
