"""The Rust against the NumPy reference, and that against dense matrices."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

import stainrs as sr
from reference import bayes as reference
from reference.density import least_squares, od_to_rgb, rgb_to_od
from support.strategies import DTYPES, profiles, seeds, sides

PUBLISHED = ["known", "free", "prior"]
PARAMETERS = ["beta", "correlation_area", "alpha", "gamma", "concentration_variance"]
FEW = settings(max_examples=max(settings().max_examples // 2, 1))


class DenseGrid(reference.Rectangle):
    """Equation 23 as it is printed, on the pixels of a mask."""

    def __init__(self, mask):
        super().__init__(mask.shape)
        self.f = reference.laplacian_matrix(mask).toarray()

    def laplacian(self, values):
        return self.f @ values

    def solve(self, diagonal, alpha, right_side, start):
        sigma = np.linalg.inv(diagonal * np.eye(len(self.f)) + alpha * self.f.T @ self.f)
        return sigma @ right_side, np.trace(sigma), np.trace(self.f.T @ self.f @ sigma)


def stained(shape, profile, seed, dtype=np.uint8):
    """Blotches of the profile's stains, a little off its vectors, with noise."""
    rng = np.random.default_rng(seed)
    maps = ndimage.gaussian_filter(rng.normal(size=(*shape, profile.n_stains)), (1.5, 1.5, 0))
    vectors = profile.vectors + rng.uniform(0, 0.05, profile.vectors.shape)
    density = np.abs(0.3 + 2 * maps) @ vectors + rng.normal(0, 0.03, (*shape, 3))
    return od_to_rgb(density, profile.white, dtype)


def ragged_mask(shape, seed):
    noise = np.random.default_rng(seed).normal(size=shape)
    return ndimage.gaussian_filter(noise, 3) > -0.04


def run(image, mask=None, **options):
    return sr.separate(image, method=sr.VariationalBayes(**options), mask=mask, channel_axis=-1)


def pixels(image, white=1):
    return rgb_to_od(image, white).reshape(-1, 3)


def assert_same_maps(actual, expected, share=1e-3):
    tolerance = share * max(np.ptp(expected), 0.1)
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, rtol=0, atol=tolerance)


def assert_same_fit(result, expected, rtol):
    np.testing.assert_allclose(result.profile.vectors, expected.vectors, rtol=0, atol=1e-4)
    assert_same_maps(result.concentrations, expected.concentrations)
    for name in [*PARAMETERS, "vector_variance"]:
        actual = getattr(result.posterior, name)
        np.testing.assert_allclose(actual, getattr(expected, name), rtol=rtol, err_msg=name)


@pytest.mark.parametrize("mode", PUBLISHED)
@pytest.mark.parametrize(("stains", "shape"), [("he", (7, 9)), ("he", (1, 12)), ("hed", (8, 5))])
def test_the_reference_equals_dense_matrices(mode, stains, shape):
    profile = sr.preset(stains)
    y = pixels(stained(shape, profile, seed=0))
    grids = reference.Rectangle(shape), DenseGrid(np.ones(shape, bool))
    by_dct, dense = (reference.published(y, grid, profile.vectors, mode, 0, 6) for grid in grids)
    for name, value in vars(dense).items():
        np.testing.assert_allclose(getattr(by_dct, name), value, 1e-7, 1e-10, err_msg=name)


@pytest.mark.parametrize("solver", ["spectral", "cg"])
@FEW
@given(profiles(), sides, sides, seeds, st.sampled_from(PUBLISHED), st.sampled_from(DTYPES))
def test_the_papers_algorithms(vector_level, solver, profile, rows, columns, seed, mode, dtype):
    # With fewer pixels than this, nothing determines the vectors.
    mode = mode if rows * columns > 8 else "known"
    image = stained((rows, columns), profile, seed, dtype)
    y, grid = pixels(image, profile.white), reference.Rectangle(image.shape)
    expected = reference.published(y, grid, profile.vectors, mode, 0, 5)
    # Conjugate gradients sum in single precision, which blurs a noise variance near the floor.
    assume(solver == "spectral" or expected.beta < 0.1 / reference.LEAST_NOISE)
    result = run(image, mode=mode, reference=profile, solver=solver, tol=0, max_iter=5)
    assert_same_fit(result, expected, rtol=3e-3 if solver == "spectral" else 3e-2)


@pytest.mark.parametrize("shape", [(521, 263), (3, 70001), (70001, 2)])
def test_prime_sizes_of_several_tasks(shape):
    he = sr.preset("he")
    image = stained(shape, he, seed=1)
    grid = reference.Rectangle(shape)
    expected = reference.published(pixels(image), grid, he.vectors, "prior", 0, 2)
    assert_same_fit(run(image, mode="prior", tol=0, max_iter=2), expected, rtol=1e-3)


@pytest.mark.parametrize("solver", ["spectral", "cg"])
@pytest.mark.parametrize("mode", PUBLISHED)
def test_the_stopping_rule(tile, mode, solver):
    grid, he = reference.Rectangle(tile.shape), sr.preset("he")
    expected = reference.published(pixels(tile), grid, he.vectors, mode)
    posterior = run(tile, mode=mode, reference=he, solver=solver).posterior
    assert posterior.converged
    assert posterior.iterations == len(expected.history) > 1
    np.testing.assert_allclose(posterior.history, expected.history, rtol=2e-2)


@FEW
@given(profiles(), sides, sides, seeds, st.sampled_from([0.1, 0.6, None]))
def test_masked_maps_equal_a_sparse_direct_solve(vector_level, profile, rows, columns, seed, share):
    shape, rng = (rows, columns), np.random.default_rng(seed)
    mask = ragged_mask(shape, seed) if share is None else rng.random(shape) < share
    mask[0, 0] = True
    image = stained(shape, profile, seed)
    result = run(image, mask, mode="known", reference=profile, tol=0, max_iter=1)

    m, posterior, y = profile.vectors, result.posterior, rgb_to_od(image, profile.white)
    f, expected = reference.laplacian_matrix(mask), least_squares(y, m)
    for s, alpha in enumerate(posterior.alpha):
        precision = sparse.identity(mask.sum()) + alpha / posterior.beta * f.T @ f
        z = reference.without_others(y[mask], expected[mask], m, s) @ m[s]
        expected[mask, s] = spsolve(precision.tocsc(), z)
    assert_same_maps(result.concentrations, expected)


@pytest.mark.parametrize("mode", PUBLISHED)
def test_masked_algorithms_follow_dense_matrices(vector_level, mode):
    he, mask = sr.preset("he"), ragged_mask((22, 26), seed=1)
    assert 0.3 < mask.mean() < 0.9
    image = stained(mask.shape, he, seed=3)
    y, grid = rgb_to_od(image)[mask], DenseGrid(mask)

    # The first iteration's means need no traces, and are exact.
    first = run(image, mask, mode=mode, reference=he, tol=0, max_iter=1)
    expected = reference.published(y, grid, he.vectors, mode, 0, 1)
    assert_same_maps(first.concentrations[mask], expected.concentrations)

    result = run(image, mask, mode=mode, reference=he, tol=0, max_iter=6)
    expected = reference.published(y, grid, he.vectors, mode, 0, 6)
    np.testing.assert_allclose(result.profile.vectors, expected.vectors, atol=2e-3)
    assert_same_maps(result.concentrations[mask], expected.concentrations, share=1e-2)
    for name in PARAMETERS:
        actual = getattr(result.posterior, name)
        np.testing.assert_allclose(actual, getattr(expected, name), rtol=0.05, err_msg=name)
    outside = least_squares(rgb_to_od(image)[~mask], result.profile.vectors)
    assert_same_maps(result.concentrations[~mask], outside)
