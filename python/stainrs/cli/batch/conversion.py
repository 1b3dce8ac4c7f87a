"""Turn each input into files in an output folder, skipping what an earlier run finished."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from ..._core import __version__
from ...slides.effort import Effort
from ...slides.methods import Method
from .inputs import Input
from .ledger import Ledger, Recipe, digest, partial_path
from .messages import Refusal, counted, say
from .outputs import name_outputs, protect
from .staining import estimate_groups, group_inputs
from .workers import Task, Workers, is_disk_full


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
    recipe: Recipe


def convert_all(
    inputs: Sequence[Input],
    conversion: Conversion,
    out: Path,
    workers: Workers,
    *,
    pool_with: Method | None = None,
    overwrite: bool = False,
    also_read: Sequence[Path] = (),
) -> None:
    """Run the conversion. With `pool_with`, the images of each folder share one estimate."""
    out = out.absolute()
    settings = digest(
        [__version__, type(conversion).__name__, conversion.settings(), bool(pool_with)]
    )
    images = [item for item in inputs if not item.is_slide]
    groups = group_inputs(images, per_folder=True) if pool_with else {}
    with _stopping_when_full(out), closing(Ledger(out)) as ledger, ExitStack() as cleanup:
        jobs = _plan(inputs, conversion, groups, settings, ledger)
        due = [job for job in jobs if not all(ledger.holds(name, job.recipe) for name in job.names)]
        taken = [(name, job) for job in due for name in job.names if os.path.lexists(out / name)]
        protect((out / name for name, _ in taken), inputs, also_read)
        outdated = {name for name, job in taken if ledger.owns(name, job.recipe)}
        if not overwrite and (foreign := [name for name, _ in taken if name not in outdated]):
            raise Refusal(
                f"{counted(len(foreign), 'file')} not made from these inputs, or edited since, "
                f"would be replaced, such as {out / foreign[0]}; choose another --out, or pass "
                "--overwrite"
            )
        ledger.discard_partials(name for job in jobs for name in job.names)
        cleanup.callback(ledger.discard_partials, [name for job in due for name in job.names])
        cleanup.callback(workers.stop)
        # These go first, so that a run that dies leaves no mixture. The rest stay until replaced.
        if superseded := outdated.intersection(ledger.made_otherwise(settings)):
            say(f"Replacing {counted(len(superseded), 'result')} made with other settings.")
        for name in superseded:
            (out / name).unlink(missing_ok=True)

        pooled = {}
        if pool_with is not None:
            needed = {job.group: groups[job.group] for job in due if job.group is not None}
            pooled = estimate_groups(needed, pool_with, workers)
        written = _write(due, conversion, pooled, ledger, workers)
        skipped = f"; {len(jobs) - len(due):,} already done" if len(due) < len(jobs) else ""
        say(f"Processed {counted(written, 'file')} into {out}{skipped}.")
        if others := ledger.made_otherwise(settings):
            say(
                f"Note: the folder also holds {counted(len(others), 'file')} made with other "
                f"settings, such as {others[0]}"
            )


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
        jobs.append(_Job(item, names, group, Recipe(digest(str(item.path)), settings, state)))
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
                ledger.publish(name, path, job.recipe)
            written += 1
        except OSError as error:
            if is_disk_full(error):
                raise
            workers.fail(job.input, f"cannot store the result for {job.input.path}: {error}")
    return written


def _attempt(
    conversion: Conversion, job: _Job, pooled: Any, folder: Path, effort: Effort
) -> list[Path]:
    paths = [partial_path(folder, name) for name in job.names]
    conversion.write(job.input, pooled, paths, effort)
    return paths


@contextmanager
def _stopping_when_full(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise Refusal(f"no space is left in {out}; free some and run again to resume") from None
