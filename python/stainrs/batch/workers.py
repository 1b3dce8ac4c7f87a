"""Run one task per input, in threads or on a Dask cluster, with progress and failures reported."""

import errno
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from .._parallel import submit_ahead
from ..errors import FileFormatError, OptionError, StainError
from ..slides.effort import Effort
from ..threads import get_num_threads
from .inputs import Input
from .progress import Progress, tracking
from .results import Result, RunError, note

# Small files travel together, so that scheduling costs little beside the work.
_BATCH_FILES = 32
_BATCH_BYTES = 2 << 20
_CLUSTER_BACKLOG = 4096
_DISK_FULL = {errno.ENOSPC, errno.EDQUOT}


@dataclass(frozen=True)
class Task[Value]:
    """Work on one input. It must pickle."""

    input: Input
    run: Callable[[Effort], Value]


@dataclass(frozen=True)
class _Failure:
    error: StainError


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
            # A new one, since the old one's traceback holds images and may not pickle.
            kind = type(error) if isinstance(error, StainError) else RunError
            return _Failure(kind(message if path in message else f"{path}: {message}"))


def is_disk_full(error: BaseException) -> bool:
    """Tell whether going on with other files is pointless."""
    return isinstance(error, OSError) and error.errno in _DISK_FULL


class Workers:
    """The cores of this machine, or a cluster; and the failures of the inputs given to them."""

    def __init__(self, scheduler: str | None = None, progress: Progress = None) -> None:
        self.failures: dict[Path, StainError] = {}
        self._scheduler = scheduler
        self._progress = progress
        self._threads = get_num_threads()
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler is None:
            self._executor = ThreadPoolExecutor(self._threads)
            self._resources.callback(self._executor.shutdown, cancel_futures=True)
        else:
            client = self._resources.enter_context(_connect(self._scheduler))
            self._executor = client.get_executor(pure=False)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancel what is waiting, and let running threads finish."""
        self._resources.close()

    def result[Value](self, value: Value) -> Result[Value]:
        """Return a run's value along with its failures."""
        return Result(value, self.failures)

    def fail(self, path: Path, error: StainError) -> None:
        """Record and log a file's failure, once."""
        if path not in self.failures:
            self.failures[path] = error
            note(str(error), logging.ERROR)

    def readable(self, inputs: Iterable[Input]) -> list[Input]:
        """Return the inputs that can be opened, and fail the others."""
        readable = []
        for item in inputs:
            if item.problem is None:
                readable.append(item)
            else:
                self.fail(item.path, FileFormatError(item.problem))
        return readable

    def map[Value](self, stage: str, tasks: Sequence[Task[Value]]) -> Iterator[tuple[int, Value]]:
        """Yield the index and value of each task that succeeds, in order."""
        self.readable(task.input for task in tasks)
        indices = [index for index, task in enumerate(tasks) if task.input.problem is None]
        with tracking(self._progress, stage, len(indices)) as advance:
            for done, value in enumerate(self._values([tasks[i] for i in indices], advance)):
                advance(done + 1)
                if isinstance(value, _Failure):
                    self.fail(tasks[indices[done]].input.path, value.error)
                else:
                    yield indices[done], value

    def _values(
        self, tasks: Sequence[Task[Any]], advance: Callable[[float], object]
    ) -> Iterator[Any]:
        if self._scheduler is not None:
            yield from self._on_cluster(list(_batches(tasks)))
            return
        for are_slides, run in groupby(enumerate(tasks), key=lambda pair: pair[1].input.is_slide):
            if are_slides:  # one at a time, on all cores, so that memory is that of one slide
                for done, task in run:
                    yield from _Batch([task], Effort(self._threads, _after(done, advance))).run()
            else:
                images = [task for _, task in run]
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
                        yield _Failure(RunError(f"{task.input.path}: every worker for it died"))
                except CancelledError:
                    raise RunError("lost the scheduler; run again to resume") from None
                except Exception as error:
                    if is_disk_full(error):
                        raise
                    raise RunError(
                        f"the cluster failed with {error!r}; do its workers have this stainrs?"
                    ) from error


def _after(done: int, advance: Callable[[float], object]) -> Callable[[float], object]:
    return lambda share: advance(done + share)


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
        from distributed.comm import get_address_host_port
    except ImportError:
        raise RunError("--scheduler needs Dask; install stainrs with its [dask] extra") from None
    try:
        # A client that fails to start on a malformed address holds up the exit for a minute.
        if not 0 < get_address_host_port(address)[1] < 2**16:
            raise ValueError("the port is out of range")
    except ValueError as error:
        raise OptionError(f"the scheduler {address!r} is not like HOST:PORT: {error}") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        note(f"Waiting for workers to join {address}")
    return client
