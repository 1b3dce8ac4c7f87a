"""Assertions that stainrs and a tool agree. They print their figures, which `pytest -rP` shows."""

import numpy as np


def assert_same_kind(ours, theirs):
    assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)


def differences(results):
    for ours, theirs in results:
        assert_same_kind(ours, theirs)
        yield np.abs(np.asarray(ours).astype(float) - np.asarray(theirs))


def assert_within_one_level(results):
    """In each pair of images, 99.9% of the values."""
    shares = np.array([[(d <= 1).mean(), (d == 0).mean()] for d in differences(results)])
    close, equal = shares.min(axis=0)
    print(f"in the worst of {len(shares)} images: {close:.3%} within one level, {equal:.2%} equal")
    assert close >= 0.999


def assert_small_mean_difference(results):
    """In each pair of images, a quarter of a level."""
    means = [difference.mean() for difference in differences(results)]
    print(f"in the worst of {len(means)} images: a mean difference of {max(means):.3f} levels")
    assert max(means) < 0.25


def assert_same_attributes(ours, theirs, tolerance):
    """We have each of the tool's public numeric attributes, in the same form."""
    public = {name: value for name, value in vars(theirs).items() if not name.startswith("_")}
    numeric = {n: v for n, v in public.items() if isinstance(v, tuple) or hasattr(v, "shape")}
    assert numeric
    for name, expected in numeric.items():
        actual = getattr(ours, name)
        assert type(actual) is type(expected), name
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        margin = 1 if expected.dtype == np.uint8 else tolerance
        np.testing.assert_allclose(actual.astype(float), expected, atol=margin, err_msg=name)


def fitted(target, *objects):
    """Fit each of `objects` to its own copy of `target`."""
    for each in objects:
        each.fit(target.clone() if hasattr(target, "clone") else target.copy())
    return objects


def seeded(call, *arguments):
    np.random.seed(0)  # noqa: NPY002
    return call(*arguments)
