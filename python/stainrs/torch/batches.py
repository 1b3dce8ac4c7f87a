"""Running colour maps over a batch of tensors, wherever it lives."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from ..errors import ImageError, StainTypeError
from ..images.inputs import Images, Pipelines
from . import operations

type Operations = list[dict[str, Any]]

#: An estimate on another device sees an even grid of at most so many rows and columns.
SAMPLE_SIDE = 128


def check(batch: object) -> None:
    """Refuse what is no batch of RGB images."""
    if not isinstance(batch, Tensor):
        raise StainTypeError(f"a layer takes a tensor, not {type(batch).__name__}")
    if batch.dtype != torch.uint8 and not batch.is_floating_point():
        raise StainTypeError(f"a layer takes uint8, or floats in 0..1, not {batch.dtype}")
    if batch.ndim not in (3, 4) or batch.shape[-3] != 3:
        raise ImageError(f"a layer takes (batch, 3, height, width), not {tuple(batch.shape)}")


def is_recorded() -> bool:
    """Tell whether a graph is being made of the call, so that no value can be read."""
    return bool(torch.compiler.is_compiling() or torch.jit.is_tracing())


def suits_the_core(batch: Tensor) -> bool:
    """Tell whether the Rust pass can take `batch`, which is many times faster on the CPU."""
    return (
        not is_recorded()
        and batch.is_cpu
        and not (batch.requires_grad and torch.is_grad_enabled())
        and torch.func.debug_unwrap(batch) is batch
        and torch.autograd.forward_ad.unpack_dual(batch).tangent is None
    )


def as_images(batch: Tensor) -> Images:
    """Return what an estimate sees of `batch`: all of it on the CPU, and otherwise a sample."""
    pixels = batch.detach() if batch.is_cpu else sample(batch.detach()).cpu()
    # Bytes and floats use their whole range here, whatever a source was estimated on.
    return Images(pixels, -3, bits=16)


def sample(batch: Tensor) -> Tensor:
    """Return an even grid of each image's pixels."""
    rows, columns = (-(-side // SAMPLE_SIDE) or 1 for side in batch.shape[-2:])
    return batch[..., rows // 2 :: rows, columns // 2 :: columns]


def unseen(count: int) -> Images:
    """Return a stand-in for images whose colour maps do not depend on their pixels."""
    return Images(np.zeros((count, 1, 1, 3), np.uint8), -1, bits=16)


def run_in_core(pipelines: Pipelines, batch: Tensor, dtype: torch.dtype, channels: int) -> Tensor:
    """Return the first `channels` of what `pipelines` make of a batch on the CPU."""
    count, _, height, width = batch.shape
    layout = torch.channels_last if _is_channels_last(batch) else torch.contiguous_format
    exact = dtype if dtype.itemsize != 2 else torch.float32
    result = torch.empty(
        (count, channels, height, width), dtype=exact, device="cpu", memory_format=layout
    )
    _core.run(pipelines, as_images(batch).pixels, result.numpy().transpose(0, 2, 3, 1))
    return result.to(dtype)


def run(steps: Operations, batch: Tensor, dtype: torch.dtype, channels: int) -> Tensor:
    """Return the same as `run_in_core` by tensor operations, in at least single precision."""
    values = batch.to(torch.promote_types(batch.dtype, torch.float32))
    values = values.clamp(0, 1) if batch.is_floating_point() else values / 255
    planes = operations.run(steps, list(values.unbind(1)))[:channels]
    if _is_channels_last(batch):
        result = torch.stack(planes, -1).permute(0, 3, 1, 2)
    else:
        result = torch.stack(planes, 1)
    return (result if dtype.is_floating_point else (result * 255).round()).to(dtype)


def steps_of(pipeline: _core.Pipeline) -> Operations:
    """Return the operations of `pipeline`, with the clipping of its result."""
    clip = [{"kind": "clamp", "low": 0.0, "high": 1.0}] * (pipeline.output == "intensity")
    return [*pipeline.operations, *clip]


def grouped(pipelines: Sequence[_core.Pipeline], like: Tensor) -> list[tuple[Tensor, Operations]]:
    """Sort images by the shape of their operations.

    Return each group's indices, and its operations with a tensor for each number. Those come to
    the device of `like` in one piece.
    """
    groups: dict[Hashable, tuple[list[int], list[list[float]]]] = {}
    for index, pipeline in enumerate(pipelines):
        numbers: list[float] = []
        shape = tuple(_shape(step, numbers) for step in steps_of(pipeline))
        indices, rows = groups.setdefault(shape, ([], []))
        indices.append(index)
        rows.append(numbers)
    dtype = torch.promote_types(like.dtype, torch.float32)
    result = []
    for indices, rows in groups.values():
        table = torch.tensor(rows, dtype=dtype, device="cpu").to(like.device, non_blocking=True)
        columns = iter(table[..., None, None].unbind(1))
        steps = [_filled(step, columns) for step in steps_of(pipelines[indices[0]])]
        where = torch.tensor(indices, device="cpu").to(like.device, non_blocking=True)
        result.append((where, steps))
    return result


def _shape(value: Any, numbers: list[float]) -> Hashable:
    """Return `value` without its floats, which are appended to `numbers`."""
    if isinstance(value, float):
        numbers.append(value)
        return None
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return tuple(_shape(part, numbers) for part in parts)
    kept: Hashable = value
    return kept


def _filled(value: Any, numbers: Any) -> Any:
    """Return `value` with the next of `numbers` in place of each float."""
    if isinstance(value, dict):
        return {name: _filled(part, numbers) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_filled(part, numbers) for part in value]
    return next(numbers) if isinstance(value, float) else value


def _is_channels_last(batch: Tensor) -> bool:
    return bool(batch.stride(1) == 1)
