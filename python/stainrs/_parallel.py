"""Ordered parallel maps that keep only a few results in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor


def submit_ahead[Item, Result](
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Generator[Future[Result]]:
    """Yield a future for each item, in order, with at most `ahead` more submitted."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for future in pending:
            future.cancel()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result]:
    """Yield `function` of each item, in order. Close the generator to stop early."""
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="stainrs")
    try:
        for future in submit_ahead(pool, function, items, 2 * threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
