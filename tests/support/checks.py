"""Assertions that several test files share."""

import numpy as np

from reference.density import to_fractions


def assert_same_picture(actual, expected):
    """Within one level for 8 bits; within 1e-4 of full scale for the finer dtypes."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    tolerance = {"uint8": 1, "uint16": 6}.get(actual.dtype.name, 1e-4)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=0, atol=tolerance)


def assert_same_recoloring(actual, expected, image):
    """The same picture, except that the black padding of `image` may have come back as zeros."""
    is_padding = (to_fractions(image[..., :3]) < 0.05).all(axis=-1)
    expected = expected.copy()
    expected[is_padding & ~actual[..., :3].any(axis=-1), :3] = 0
    assert_same_picture(actual, expected)
