"""How many threads one call uses."""

import os
import sys

from . import _core, _options

__all__ = ["get_num_threads", "set_num_threads"]

_MAX_THREADS = 1024


def set_num_threads(count: int) -> None:
    """Set how many threads one call may use, in this process.

    The default is ``STAINRS_NUM_THREADS`` if that is set; otherwise one for each core, but one
    inside a worker process, such as a data loader's. Small images always use one thread. Results
    do not depend on the count.
    """
    _core.set_num_threads(_options.integer("the number of threads", count, 1, _MAX_THREADS))


def get_num_threads() -> int:
    """Return how many threads one call may use."""
    return _core.num_threads()


def _from_environment() -> int | None:
    setting = os.environ.get("STAINRS_NUM_THREADS", "").strip()
    is_number = setting.isdecimal() and len(setting) < 10
    return int(setting) if is_number and 1 <= int(setting) <= _MAX_THREADS else None


def _use_default(in_worker: bool) -> None:
    _core.set_num_threads(_from_environment() or (1 if in_worker else 0))


def is_starting_worker() -> bool:
    """Tell whether a spawned worker is importing the user's script; it knows no parent yet."""
    process = sys.modules.get("multiprocessing.process")
    return process is not None and getattr(process.current_process(), "_inheriting", False)


def _is_worker() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return is_starting_worker() or (process is not None and process.parent_process() is not None)


_use_default(_is_worker())
_setting = os.environ.get("STAINRS_NUM_THREADS", "").strip()
if _setting and _from_environment() is None and not _is_worker():
    print(
        f"stainrs: ignoring STAINRS_NUM_THREADS={_setting!r}, which is not 1 to {_MAX_THREADS}",
        file=sys.stderr,
    )
if sys.platform != "win32":
    os.register_at_fork(after_in_child=lambda: _use_default(in_worker=True))
