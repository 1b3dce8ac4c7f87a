"""What the commands do, from Python: files, folders and slides, in threads or on a cluster.

All functions take the same things:

``inputs``
    A path or several: images, slides, and folders, which are searched at all depths.
``exclude``
    Names of files and folders to pass over, such as ``["masks", "*_mask.png"]``.
``scheduler``
    The address of a Dask scheduler whose workers see the files under the same paths.
``progress``
    Whether to show a bar, by default only on a terminal; or a function that is called with
    the stage, the number of files done, and their total.

They return a `Result`. A file that cannot be processed is in its ``failures``, and the others are
done. A run that cannot start or go on raises a `stainrs.StainError`. Notes and failures are also
logged, under ``stainrs.batch``.
"""

from .measuring import Row, measure
from .recoloring import augment, normalize
from .results import Result, RunError
from .separation import separate
from .staining import bank, estimate
from .targets import fit

__all__ = [
    "Result",
    "Row",
    "RunError",
    "augment",
    "bank",
    "estimate",
    "fit",
    "measure",
    "normalize",
    "separate",
]
