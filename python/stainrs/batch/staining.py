"""Estimate the staining of inputs: each alone, by folder, or all together."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .._storage import PathLike
from ..augment import StainBank
from ..errors import NoTissueError
from ..estimators import Estimator, as_estimator
from ..estimators.pooling import Pooling
from ..files import read_image
from ..profile import StainProfile
from ..slides.effort import Effort
from ..slides.formats import open_slide
from ..slides.methods import as_method
from ..slides.sampling import sample_tiles
from .inputs import Input, Paths, Patterns, find_inputs
from .outputs import check_writable, protect, protect_other_kinds
from .paths import absolute
from .progress import Progress
from .results import Result, note
from .wording import counted
from .workers import Task, Workers

DEFAULT_METHOD = "default"


def estimate(
    inputs: Paths,
    method: str | Pooling[Any] = DEFAULT_METHOD,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Result[Any]:
    """Find the stains of all inputs together.

    The value is a `StainProfile`, or None if no input could be read.

    Parameters
    ----------
    method
        A name or an estimator.
    out
        A JSON file to save the profile in.
    overwrite
        Replace that file even if it holds no profile.
    """
    method, found = as_method(method), find_inputs(inputs, exclude)
    path = _destination(out, "profile", found, overwrite)
    with Workers(scheduler, progress) as workers:
        profile = estimate_groups({"all": found}, method, workers).get("all")
    if path is not None and profile is not None:
        if profile.status == "blank":
            raise NoTissueError("the inputs show no tissue, so there is no profile to save")
        path.parent.mkdir(parents=True, exist_ok=True)
        profile.save(path)
    return workers.result(profile)


def bank(
    inputs: Paths,
    method: str | Estimator = DEFAULT_METHOD,
    *,
    per_folder: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    exclude: Patterns = (),
    scheduler: str | None = None,
    progress: Progress = None,
) -> Result[StainBank]:
    """Collect a profile for each input, under its name. Each top folder is a domain.

    Parameters
    ----------
    method
        A name or an estimator.
    per_folder
        Pool the images of each folder into one profile.
    out
        A JSON file to save the bank in.
    overwrite
        Replace that file even if it holds no bank.
    """
    estimator, found = as_estimator(method), find_inputs(inputs, exclude)
    path = _destination(out, "bank", found, overwrite)
    with Workers(scheduler, progress) as workers:
        groups = group_inputs(workers.readable(found), per_folder=per_folder)
        profiles = estimate_groups(groups, estimator, workers)
    blank = sum(profile.status == "blank" for profile in profiles.values())
    if blank == len(profiles):
        raise NoTissueError("no readable input shows tissue, so there is no bank")
    tops = {key: groups[key][0].folder.partition("/")[0] for key in profiles}
    domains = {key: key if top == "." else top for key, top in tops.items()}
    collected = StainBank(profiles, domains=domains, method=estimator)
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        collected.save(path)
        note(
            f"Saved {counted(len(profiles), 'profile')} ({blank:,} blank) "
            f"in {counted(len(set(domains.values())), 'domain')} to {out}."
        )
    return workers.result(collected)


def _destination(
    out: PathLike | None, kind: str, inputs: Sequence[Input], overwrite: bool
) -> Path | None:
    if out is None:
        return None
    path = absolute(out)
    protect([path], inputs)
    check_writable(path)
    if not overwrite:
        protect_other_kinds(path, f'"stainrs.{kind}"')
    return path


def expecting(stains: StainProfile | None, method: str = DEFAULT_METHOD) -> Estimator:
    """Return the estimator of this name, with `stains` as its reference."""
    estimator = as_estimator(method)
    return estimator if stains is None else replace(estimator, reference=stains, n_stains=None)


def group_inputs(inputs: Sequence[Input], *, per_folder: bool) -> dict[str, list[Input]]:
    """Name the groups that share a profile. A slide is always a group of its own."""
    groups: dict[str, list[Input]] = defaultdict(list)
    for item in inputs:
        groups[item.folder if per_folder and not item.is_slide else item.name].append(item)
    return dict(groups)


def estimate_groups[Key: Hashable](
    groups: Mapping[Key, Sequence[Input]], method: Pooling[Any], workers: Workers
) -> dict[Key, Any]:
    """Return one pooled estimate for each group of which any file can be read."""
    groups = {key: workers.readable(members) for key, members in groups.items()}
    keys, tasks = [], []
    for key, members in groups.items():
        for index, item in enumerate(members):
            job = _estimate if len(members) == 1 else partial(_summarize, index=index)
            keys.append(key)
            tasks.append(Task(item, partial(job, method, item)))
    estimates = {}
    results = workers.map("Estimating", tasks)
    for key, found in groupby(results, key=lambda result: keys[result[0]]):
        merged = reduce(lambda merged, part: merged.merge(part), (part for _, part in found))
        estimates[key] = merged if len(groups[key]) == 1 else method.from_summary(merged)
    return estimates


def _estimate(method: Pooling[Any], item: Input, effort: Effort) -> Any:
    return method.estimate(pixels_of(item, method, effort), channel_axis=-1)


def _summarize(method: Pooling[Any], item: Input, effort: Effort, *, index: int) -> Any:
    first = index << 32 if item.is_slide else index  # a slide's tiles are numbered from there on
    return method.summarize(pixels_of(item, method, effort), index=first, channel_axis=-1)


def pixels_of(item: Input, method: Pooling[Any], effort: Effort) -> list[NDArray[Any]]:
    """Return what an estimate looks at: an image, or a sample of a slide's tiles."""
    if not item.is_slide:
        return [read_image(item.path)]
    with open_slide(item.path) as slide:
        return sample_tiles(slide, method, effort.threads)
