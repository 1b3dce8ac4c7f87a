"""Estimate the staining of inputs: each alone, by folder, or all together."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial, reduce
from itertools import groupby
from typing import Any, TypeVar

from numpy.typing import NDArray

from ...files import read_image
from ...slides.effort import Effort
from ...slides.formats import open_slide
from ...slides.methods import Method
from ...slides.sampling import sample_tiles
from .inputs import Input
from .workers import Task, Workers

Key = TypeVar("Key", bound=Hashable)


def group_inputs(inputs: Sequence[Input], *, per_folder: bool) -> dict[str, list[Input]]:
    """Name the groups that share a profile. A slide is always a group of its own."""
    groups: dict[str, list[Input]] = defaultdict(list)
    for item in inputs:
        groups[item.folder if per_folder and not item.is_slide else item.name].append(item)
    return dict(groups)


def estimate_groups[Key: Hashable](
    groups: Mapping[Key, Sequence[Input]], method: Method, workers: Workers
) -> dict[Key, Any]:
    """Return one pooled estimate for each group of which any file can be read."""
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


def _estimate(method: Method, item: Input, effort: Effort) -> Any:
    return method.estimate(pixels_of(item, method, effort), channel_axis=-1)


def _summarize(method: Method, item: Input, effort: Effort, *, index: int) -> Any:
    first = index << 32 if item.is_slide else index  # a slide's tiles are numbered from there on
    return method.summarize(pixels_of(item, method, effort), index=first, channel_axis=-1)


def pixels_of(item: Input, method: Method, effort: Effort) -> list[NDArray[Any]]:
    """Return what an estimate looks at: an image, or a sample of a slide's tiles."""
    if not item.is_slide:
        return [read_image(item.path)]
    with open_slide(item.path) as slide:
        return sample_tiles(slide, method, effort.threads)
