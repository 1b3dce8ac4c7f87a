"""Timing several ways of doing one job against each other."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Call = Callable[[], object]


@dataclass
class Race:
    """One job: our call, the peers' calls by name, and the ratio to the fastest that we aim for."""

    job: str
    ours: Call
    peers: Mapping[str, Call]
    target: float | None = None
    #: Timed and shown, but the target does not refer to them.
    others: Mapping[str, Call] = field(default_factory=dict)


def median_seconds(calls: Mapping[str, Call], budget: float) -> dict[str, float]:
    """Time the calls in turns, so that a slow spell of the machine hits all of them alike."""
    first = {name: next(_times(call, 0)) for name, call in calls.items()}
    samples = {name: [seconds] if seconds > 2 else [] for name, seconds in first.items()}
    quick = {name: call for name, call in calls.items() if not samples[name]}
    # Spells last some tens of milliseconds. A turn must still hold several calls.
    rounds = 25 if max(first.values()) < budget / 50 else 5
    for _ in range(rounds):
        for name, call in quick.items():
            samples[name].append(statistics.median(_times(call, budget / rounds)))
    return {name: statistics.median(times) for name, times in samples.items()}


def _times(call: Call, budget: float):
    deadline = time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        yield end - start
        if end > deadline:
            return


def least_seconds(calls, budget):
    """The least CPU time of each call. They take turns, so that a slow spell hits all alike."""
    rounds, times = 3, [[] for _ in calls]
    for turn in range(1, rounds + 1):
        for call, own in zip(calls, times, strict=True):
            while sum(own) < budget * turn / rounds or len(own) < turn:
                start = time.process_time()
                call()
                own.append(time.process_time() - start)
    return [min(own) for own in times]


def table(heads, rows):
    print("\n| " + " | ".join(heads) + " |\n|---|" + "--:|" * (len(heads) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
