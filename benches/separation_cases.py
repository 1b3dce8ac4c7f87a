"""Images with drawn nuclei, for the benchmarks of separation and normalization."""

import json

import numpy as np
from PIL import Image
from scipy import ndimage

# Which pixels of a masked image are surely nucleus, or surely cytoplasm.
NUCLEUS_MARGIN = 3
CYTOPLASM_MARGIN = 8
LEAST_CYTOPLASM_DENSITY = 0.2 * np.log(10)


def read_entries(manifest):
    """Return the manifest's list of images, each with its `image` and its mask of `nuclei`."""
    return json.loads(manifest.read_bytes())


def tissue_parts(entry, folder, density):
    """The masks of the pixels that are surely nucleus, and surely cytoplasm."""
    mask = np.asarray(Image.open(folder / entry["nuclei"]).convert("L")) > 0
    if mask.shape != density.shape[:2]:
        raise ValueError(f"{entry['nuclei']} is not of the size of {entry['image']}")
    is_stained = np.linalg.norm(density, axis=-1) > LEAST_CYTOPLASM_DENSITY
    nuclei = ndimage.binary_erosion(mask, iterations=NUCLEUS_MARGIN)
    cytoplasm = is_stained & (ndimage.distance_transform_edt(~mask) > CYTOPLASM_MARGIN)
    if not (nuclei.any() and cytoplasm.any()):
        raise ValueError(f"{entry['nuclei']} leaves no pixel of nucleus, or none of cytoplasm")
    return nuclei, cytoplasm
