"""The torch back end. The work is done on the CPU, and results go back to the input's device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ....errors import NoTissueError, StainTypeError
from ....images.containers import tensor_to_array
from ..._shared import Bytes, Rows
from .._backend import Backend, levels


class BlankImageError(NoTissueError, IndexError, torch.linalg.LinAlgError):  # type: ignore[misc]
    """torchstain fails with one or the other, by how few pixels are tissue."""


class TorchBackend(Backend):
    """Tensors, channels first on the way in."""

    blank_error = BlankImageError
    nearest = True
    ddof = 1

    def pixels(self, image: Any) -> NDArray[Any]:
        array = self.numbers(image)
        return levels(array.transpose(1, 2, 0) if array.ndim == 3 else array, "(3, height, width)")

    def numbers(self, values: Any) -> NDArray[Any]:
        if not torch.is_tensor(values):
            return np.asarray(values)
        return tensor_to_array(values.detach().cpu())

    def attribute(self, values: ArrayLike, dtype: Any = None, like: Any = None) -> Any:
        return _beside(like, np.asarray(values, np.float32))

    def image(self, result: Bytes, like: Any, *, widen: bool = False) -> Any:
        return _beside(like, result.astype(np.int32) if widen else result)

    def draws(self) -> Rows:
        gains, offsets = torch.rand(2, 2).tolist()
        return [[1 - 2 * gains[stain], 1 - 2 * offsets[stain]] for stain in (0, 1)]


def refuse_gradient(tensor: Any) -> None:
    """Raise if a gradient is being recorded for `tensor`, which torchstain would pass on.

    Its normalizers and augmentors need no such check: their results are integers.
    """
    if tensor.requires_grad and torch.is_grad_enabled():
        raise StainTypeError(
            "this tensor requires a gradient, and none passes through this function; use "
            "stainrs.torch.Recolor or Unmix to get one, or pass tensor.detach()"
        )


def _beside(like: Any, array: NDArray[Any]) -> Any:
    tensor = torch.from_numpy(array)
    return tensor if getattr(like, "is_cpu", True) else tensor.to(like.device)
