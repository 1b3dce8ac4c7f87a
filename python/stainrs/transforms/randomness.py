"""Random streams that neither repeat nor hang when a transform is copied into workers."""

import operator
import os
import sys
from collections.abc import Sequence
from random import Random
from typing import Any, SupportsIndex

from .. import _options
from ..errors import StainTypeError
from ..images.containers import as_list
from ..images.inputs import per_image
from ..threads import is_starting_worker

#: What names one draw, such as ``(epoch, index)``.
type Draw = SupportsIndex | str | Sequence[SupportsIndex | str]

_RANK_VARIABLES = ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "LOCAL_RANK")
#: The lineage at the latest fork; a bare `os.fork` leaves it as it was.
_forked_from: tuple[int, ...] | None = None
#: Asking the system would be a hundredth of a tile's time.
_process = os.getpid()


class Randomness:
    """One stream of draws for each process, and one for each named draw.

    Only `Random.random` is used, as Python keeps its sequence the same across versions.
    """

    def __init__(self, seed: int | None, name: str) -> None:
        self.seed = None if seed is None else _options.integer("seed", seed)
        # The name keeps augmenters that share a seed from drawing alike.
        self._root = f"{name} {os.urandom(16).hex() if seed is None else self.seed}"
        # What a spawned worker builds as it imports the script is a copy of its parent's.
        self._maker = None if is_starting_worker() else _process
        self._rank = 0
        self._streams: dict[int, Random] = {}

    def stream(self) -> Random:
        """Return this process's stream."""
        try:
            return self._streams[_process]
        except KeyError:
            # Of several threads that start at once, one must win.
            return self._streams.setdefault(_process, self._start())

    def named(self, draw: Draw) -> Random:
        """Return a stream that depends on the seed and `draw` alone."""
        try:
            name = [str(x) if isinstance(x, str) else operator.index(x) for x in _parts(draw)]
        except TypeError:
            raise StainTypeError(
                f"draw must be whole numbers or text, such as (epoch, index), not {draw!r}"
            ) from None
        return Random(f"{self._root} draw {name!a}")

    def _start(self) -> Random:
        loaders = sys.modules.get("torch.utils.data")
        worker = loaders.get_worker_info() if loaders else None
        is_copy = _process != self._maker or _lineage() == _forked_from
        if self.seed is None or (worker is None and is_copy):
            # Other pools get a copy with each task, and offer nothing to tell the copies apart.
            return Random()
        # Each worker of a pool may have made its own, from the same seed.
        name = (_lineage() or None) if worker is None else worker.seed
        return Random(f"{self._root} rank {_rank() or self._rank} worker {name}")

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, so it is told its parent's rank.
        streams = {} if self.seed is None else self._streams
        return self.__dict__ | {"_rank": _rank() or self._rank, "_streams": streams}


def draws_of_batch(draw: Any, count: int) -> Sequence[Draw | None]:
    """Return the name of each image's draw."""
    parts = _parts(draw)
    # A loader collates each part of its samples' draws into an array of its own.
    if any(getattr(part, "ndim", 0) == 1 for part in parts):
        columns = map(as_list, parts)
        return list(zip(*(per_image("draw", column, count) for column in columns), strict=True))
    if draw is None or isinstance(draw, list):
        return per_image("draw", draw, count)
    return [(*parts, "image", index) if index else parts for index in range(count)]


def _parts(draw: Any) -> Sequence[Any]:
    return draw if isinstance(draw, Sequence) and not isinstance(draw, str) else (draw,)


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    values = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return next((int(value) for value in values if value.isdecimal() and int(value)), 0)


def _lineage() -> tuple[int, ...]:
    """Return which child of which child this process is, as `multiprocessing` counts them."""
    process = sys.modules.get("multiprocessing.process")
    return getattr(process.current_process(), "_identity", ()) if process else ()


def _note_fork() -> None:
    global _forked_from, _process
    _forked_from, _process = _lineage(), os.getpid()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
