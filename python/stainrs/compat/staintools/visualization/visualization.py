"""Plots of images and stain colours. Matplotlib is imported by the first of them."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ....errors import ImageError

#: Of a sheet of images, in inches.
_SHEET_WIDTH = 18


def plot_row_colors(C: ArrayLike, fig_size: float = 6, title: str | None = None) -> None:
    """Draw each row of `C`, an RGB colour in 0..1 or 0..255, as a bar."""
    from matplotlib import pyplot

    colors = np.asarray(C, float)
    if colors.shape[1:] != (3,):
        raise ImageError(f"C needs one row of red, green and blue for each bar, not {colors.shape}")
    pyplot.barh(-np.arange(len(colors)), 1, color=colors / (255 if colors.max() > 1 else 1))
    _dress(fig_size, title)


def plot_image(
    image: ArrayLike, show: bool = True, fig_size: float | None = 10, title: str | None = None
) -> None:
    """Draw an image, stretched from its least to its greatest value, on the current axes."""
    from matplotlib import colors, pyplot

    values = np.asarray(image, float)
    pyplot.imshow(colors.Normalize()(values.ravel()).reshape(values.shape))
    _dress(fig_size, title)
    if show:
        pyplot.show()


def plot_image_list(
    images: Sequence[ArrayLike],
    width: int = 5,
    sub_sample: int = False,
    rand: bool = False,
    save_name: str | os.PathLike[str] | None = None,
    title_list: Sequence[str] | None = None,
    show: bool = True,
) -> None:
    """Draw images in a new figure, `width` to a row, and save it as `save_name` if that is given.

    With `sub_sample`, only so many are drawn: the first, or with `rand` a random choice.
    """
    from matplotlib import pyplot

    is_random = sub_sample and rand
    order = np.random.permutation(len(images)) if is_random else np.arange(len(images))
    chosen = order[: sub_sample or None].tolist()
    rows = math.ceil(len(chosen) / width)
    figure = pyplot.figure(figsize=(_SHEET_WIDTH, _SHEET_WIDTH * rows / width))
    for place, index in enumerate(chosen, 1):
        figure.add_subplot(rows, width, place)
        plot_image(images[index], False, None, None if title_list is None else title_list[index])
    if save_name is not None:
        Path(save_name).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(save_name)
    if show:
        pyplot.show()


def _dress(side: float | None, title: str | None) -> None:
    from matplotlib import pyplot

    axes = pyplot.gca()
    axes.set_axis_off()
    if title is not None:
        axes.set_title(title)
    if side is not None and len(pyplot.gcf().axes) == 1:
        pyplot.gcf().set_size_inches(side, side)
