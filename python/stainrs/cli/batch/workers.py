"""Run one task per input, in threads or on a Dask cluster, with progress and failures reported."""

import errno
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

from ..._parallel import submit_ahead
from ...slides.effort import Effort
from ...threads import get_num_threads
from .inputs import Input
from .messages import Refusal, counted, say

Result = TypeVar("Result")

# Small files travel together, so that scheduling costs little beside the work.
_BATCH_FILES = 32
_BATCH_BYTES = 2 << 20
_CLUSTER_BACKLOG = 4096
_DISK_FULL = {errno.ENOSPC, errno.EDQUOT}


@dataclass(frozen=True)
class Task[Result]:
    """Work on one input. It must pickle."""

    input: Input
    run: Callable[[Effort], Result]


@dataclass(frozen=True)
class _Failure:
    message: str


@dataclass(frozen=True)
class _Batch:
    tasks: list[Task[Any]]
    effort: Effort = Effort(threads=1)  # noqa: RUF009 - frozen

    def run(self) -> list[Any]:
        return [self._attempt(task) for task in self.tasks]

    def _attempt(self, task: Task[Any]) -> Any:
        try:
            return task.run(self.effort)
        except Exception as error:  # one file must not stop the rest
            if is_disk_full(error):
                raise
            message, path = str(error) or type(error).__name__, str(task.input.path)
            return _Failure(message if path in message else f"{path}: {message}")


def is_disk_full(error: BaseException) -> bool:
    """Tell whether going on with other files is pointless."""
    return isinstance(error, OSError) and error.errno in _DISK_FULL


class Workers:
    """The cores of this machine, or a cluster. Leaving the context sets the exit status."""

    def __init__(self, scheduler: str | None) -> None:
        self.failures: dict[Path, str] = {}
        self._scheduler = scheduler
        self._threads = get_num_threads()
        self._resources = ExitStack()

    def __enter__(self) -> Workers:
        if self._scheduler is None:
            self._executor = ThreadPoolExecutor(self._threads)
            self._resources.callback(self._executor.shutdown, cancel_futures=True)
        else:
            client = self._resources.enter_context(_connect(self._scheduler))
            self._executor = client.get_executor(pure=False)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self.stop()
        if kind is None and self.failures:
            say(f"{counted(len(self.failures), 'file')} failed; see above.")
            raise click.exceptions.Exit(1)

    def stop(self) -> None:
        """Cancel what is waiting, and let running threads finish."""
        self._resources.close()

    def fail(self, item: Input, message: str) -> None:
        """Report a file, once."""
        if item.path not in self.failures:
            self.failures[item.path] = message
            say(f"Error: {message}")

    def map(self, label: str, tasks: Sequence[Task[Result]]) -> Iterator[tuple[int, Result]]:
        """Yield the index and result of each task that succeeds, in order."""
        layout = "{l_bar}{bar}| {n:.0f}/{total} [{elapsed}<{remaining}]"
        hidden = None if tasks else True  # None hides it only where there is no terminal
        with tqdm(desc=label, total=len(tasks), disable=hidden, bar_format=layout) as bar:
            for index, result in enumerate(self._results(tasks, bar)):
                bar.update(index + 1 - bar.n)
                if isinstance(result, _Failure):
                    self.fail(tasks[index].input, result.message)
                else:
                    yield index, result

    def _results(self, tasks: Sequence[Task[Any]], bar: tqdm[Any]) -> Iterator[Any]:
        if self._scheduler is not None:
            yield from self._on_cluster(list(_batches(tasks)))
            return
        for are_slides, run in groupby(tasks, key=lambda task: task.input.is_slide):
            if are_slides:  # one at a time, on all cores, so that memory is that of one slide
                for task in run:
                    yield from _Batch([task], Effort(self._threads, _advancing(bar))).run()
            else:
                images = list(run)
                batches = _batches(images, len(images) // (4 * self._threads))
                futures = submit_ahead(self._executor, _Batch.run, batches, 2 * self._threads)
                with closing(futures):
                    for future in futures:
                        yield from future.result()

    def _on_cluster(self, batches: list[_Batch]) -> Iterator[Any]:
        from distributed import KilledWorker  # an extra

        futures = submit_ahead(self._executor, _Batch.run, batches, _CLUSTER_BACKLOG)
        with closing(futures):
            for batch, future in zip(batches, futures, strict=True):
                try:
                    yield from future.result()
                except KilledWorker:
                    for task in batch.tasks:
                        yield _Failure(f"{task.input.path}: every worker that took it died")
                except CancelledError:
                    raise Refusal("lost the scheduler; run the command again to resume") from None
                except Exception as error:
                    if is_disk_full(error):
                        raise
                    raise Refusal(
                        f"the cluster failed with {error!r}; do its workers have this stainrs?"
                    ) from error


def _advancing(bar: tqdm[Any]) -> Callable[[float], object]:
    start = bar.n
    return lambda share: bar.update(start + share - bar.n)


def _batches(tasks: Sequence[Task[Any]], most: int = _BATCH_FILES) -> Iterator[_Batch]:
    most = min(max(most, 1), _BATCH_FILES)
    batch: list[Task[Any]] = []
    size = 0
    for task in tasks:
        weight = _BATCH_BYTES + 1 if task.input.is_slide else task.input.size
        if batch and (len(batch) == most or size + weight > _BATCH_BYTES):
            yield _Batch(batch)
            batch, size = [], 0
        batch.append(task)
        size += weight
    if batch:
        yield _Batch(batch)


def _connect(address: str) -> Any:
    try:
        from distributed import Client  # an extra
    except ImportError:
        raise Refusal("--scheduler needs Dask; install stainrs with its [dask] extra") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        say(f"Waiting for workers to join {address}")
    return client
