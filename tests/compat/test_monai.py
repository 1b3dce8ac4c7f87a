import pickle

import numpy as np
import pytest
from agreement import assert_same_attributes, assert_same_kind, assert_within_one_level

from stainrs.compat import monai as ours
from support import peers

theirs = peers.require("monai.apps.pathology.transforms")
BOTH = (ours, theirs)
OPTIONS = {"tli": 250, "alpha": 5, "beta": 0.1}
TARGET = {"target_he": ((0.65, 0.07), (0.7, 0.99), (0.29, 0.11)), "max_cref": (1.2, 0.7)}


@pytest.mark.parametrize("options", [{}, OPTIONS, {"beta": 0}])
def test_extraction(pairs, options):
    extractors = [tool.ExtractHEStains(**options) for tool in BOTH]
    assert_same_attributes(*extractors, tolerance=0)
    for image, _ in pairs[::2]:
        actual, expected = (extract(image) for extract in extractors)
        assert_same_kind(actual, expected)
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(("options", "dtype"), [({}, "u1"), (OPTIONS | TARGET, "f4"), ({}, "i8")])
def test_normalization(pairs, options, dtype):
    normalizers = [tool.NormalizeHEStains(**options) for tool in BOTH]
    assert_same_attributes(*normalizers, tolerance=0)
    assert_within_one_level([n(image.astype(dtype)) for n in normalizers] for image, _ in pairs)


@pytest.mark.parametrize("name", ["ExtractHEStainsd", "NormalizeHEStainsd"])
def test_dictionaries(tile, name):
    data = {"image": tile, "other": tile[:90], "label": 3}
    made = [getattr(t, name)(["image", "absent"], allow_missing_keys=True, **OPTIONS) for t in BOTH]
    actual, expected = (transform(data) for transform in made)
    assert made[0].keys == made[1].keys
    assert list(actual) == list(expected)
    assert actual["other"] is data["other"]
    assert data["image"] is tile
    margin = 1 if name.startswith("Normalize") else 1e-3
    np.testing.assert_allclose(actual["image"].astype(float), expected["image"], atol=margin)
    with pytest.raises(KeyError, match="absent"):
        getattr(ours, name)("absent")(data)


def test_monai_composes_them(tile):
    from monai.data import CacheDataset
    from monai.transforms import Compose

    normalize = ours.NormalizeHEStainsd("image")
    dataset = CacheDataset([{"image": tile}], Compose([normalize]), progress=False)
    in_a_worker = pickle.loads(pickle.dumps(dataset))
    np.testing.assert_array_equal(in_a_worker[0]["image"], normalize({"image": tile})["image"])


@pytest.mark.parametrize("name", ["ExtractHEStains", "NormalizeHEStains"])
@pytest.mark.parametrize("image", [None, *(np.full((4, 4, 3), x) for x in (-1, 250, 256))])
def test_errors_are_of_the_tools_kind(name, image):
    with pytest.raises((TypeError, ValueError)) as expected:
        getattr(theirs, name)()(image)
    with pytest.raises(expected.type):
        getattr(ours, name)()(image)
