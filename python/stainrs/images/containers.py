"""Between NumPy arrays and the other things that hold images: PIL images and tensors."""

import sys
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError, StainTypeError

type Kind = Literal["array", "pil", "tensor"]


def kind_of(value: object) -> Kind | None:
    """Tell what holds an image, or None if `value` is no image. Nothing is imported to ask."""
    if isinstance(value, np.ndarray):
        return "array"
    if "PIL.Image" in sys.modules and isinstance(value, sys.modules["PIL.Image"].Image):
        return "pil"
    if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        return "tensor"
    return "array" if hasattr(value, "__array__") else None


def is_column(value: object) -> bool:
    """Tell whether `value` is a table's column, or an array, of paths or of images."""
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.kind in "OSTU"
    return kind_of(value) == "array" and len(getattr(value, "shape", ())) == 1


def as_list(values: Any) -> Any:
    """Return an array, tensor or column as Python's own values, and anything else as it is."""
    if hasattr(values, "tolist"):
        return values.tolist()
    return values.to_list() if hasattr(values, "to_list") else values


def is_annotation(value: object) -> bool:
    """Tell whether torchvision's types mark `value` as a mask, boxes or key points."""
    types = sys.modules.get("torchvision.tv_tensors")
    return (
        types is not None
        and isinstance(value, types.TVTensor)
        and not isinstance(value, (types.Image, types.Video))
    )


def position_of_image(inputs: Sequence[object]) -> int:
    """Tell which of a transform's inputs is the image, by the rule of torchvision's transforms."""
    types = sys.modules.get("torchvision.tv_tensors")
    if types is None:
        return 0

    def doubt(value: object) -> int:
        return 0 if isinstance(value, (types.Image, types.Video)) else 1 + is_annotation(value)

    return min(range(len(inputs)), key=lambda position: doubt(inputs[position]))


def refuse_gradient(value: object) -> None:
    """Refuse a tensor whose result would silently lose its gradient."""
    if getattr(value, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
        raise StainTypeError(
            "this tensor requires a gradient, which only the layers stainrs.torch.Recolor and "
            "Unmix give; use those, or pass tensor.detach()"
        )


def copy(value: Any) -> Any:
    """Return an array or tensor like `value`, in memory of its own."""
    return value.clone() if kind_of(value) == "tensor" else deepcopy(value)


def image_to_array(value: Any, kind: Kind | None) -> NDArray[Any]:
    """Return what `to_array` does, unless `value` is marked as no image."""
    if kind == "tensor" and is_annotation(value):
        raise StainTypeError(f"a {type(value).__name__} is no image; pass it beside the image")
    return to_array(value, kind)


def to_array(value: Any, kind: Kind | None) -> NDArray[Any]:
    """Return the pixels of `value`, without a copy where there is a way."""
    if kind == "array":
        return np.asarray(value)
    if kind == "pil":
        return _from_pil(value)
    if kind == "tensor":
        return tensor_to_array(value)
    hint = "; read the file first" if isinstance(value, str) or hasattr(value, "__fspath__") else ""
    hint = "; stack the images into one batch" if isinstance(value, list | tuple) else hint
    raise StainTypeError(
        f"an image is a NumPy array, a PIL image or a CPU tensor, not {type(value).__name__}{hint}"
    )


def from_array(array: NDArray[Any], kind: Kind) -> Any:
    """Return `array` in a container of this kind."""
    if kind == "pil":
        return sys.modules["PIL.Image"].fromarray(array)
    if kind == "tensor":
        return sys.modules["torch"].from_numpy(array)
    return array


def like(array: NDArray[Any], original: Any, kind: Kind) -> Any:
    """Return `array` with the type and dtype of `original`."""
    result = from_array(array, kind)
    if kind == "array":
        return result.astype(getattr(original, "dtype", result.dtype), copy=False)
    if kind == "tensor" and (type(original) is not type(result) or original.dtype != result.dtype):
        types = sys.modules.get("torchvision.tv_tensors")
        if types is not None and type(original) is types.Image:
            return result.to(_plain(original).dtype).as_subclass(types.Image)
        # Other subclasses, such as MONAI's, keep their metadata when cloned.
        clone = original.detach().clone()
        clone.copy_(result)
        return clone
    return result


def tensor_to_array(tensor: Any) -> NDArray[Any]:
    """Return a CPU tensor's memory; half precision is widened."""
    tensor = _plain(tensor)
    if not tensor.is_cpu:
        raise StainTypeError(
            f"the tensor is on {tensor.device}, and this runs on the CPU; use the layers of "
            "stainrs.torch, or call it in the data loader, before the batch moves"
        )
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    array: NDArray[Any] = (tensor.detach() if tensor.requires_grad else tensor).numpy()
    return array


def padded_pixels(image: Any) -> NDArray[np.uint8]:
    """Return an RGB PIL image as Pillow holds it, with a fourth byte; dropping that is slow."""
    return np.ndarray((image.height, image.width, 4), np.uint8, image.tobytes("raw", "RGBX"))


def from_padded(pixels: NDArray[np.uint8]) -> Any:
    """Return the reverse of `padded_pixels`."""
    return sys.modules["PIL.Image"].frombytes("RGB", pixels.shape[1::-1], pixels, "raw", "RGBX")


def _plain(tensor: Any) -> Any:
    """Return `tensor` without its subclass, through which every attribute is slow to reach."""
    plain = sys.modules["torch"].Tensor
    return tensor if type(tensor) is plain else tensor.as_subclass(plain)


def _from_pil(image: Any) -> NDArray[Any]:
    if image.mode in ("RGB", "RGBA"):
        return np.asarray(image)
    if image.mode in ("1", "L", "LA", "La", "F") or image.mode.startswith("I"):
        raise ImageError(f"stains need colour, but this PIL image is grey (mode {image.mode})")
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
