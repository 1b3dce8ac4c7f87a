"""Bayesian separation. No peer has it, so it races the tests' NumPy transcription and SciPy."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import cg

import stainrs as sr
from tiles import fit_to
from timing import Race

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from reference import bayes as reference
from reference import smoothing
from reference.density import rgb_to_od

#: What stainrs's conjugate gradients stop at.
TOLERANCE = 1e-5
#: Algorithm 3 takes SciPy most of a minute to converge on a large mask; both sides stop here.
MASKED_ITERATIONS = 4


class MaskedGrid(reference.Rectangle):
    """Equation 23 within a mask by SciPy, warm-started, with its traces from a small rectangle."""

    def __init__(self, mask):
        super().__init__((64, 64))
        self.matrix = reference.laplacian_matrix(mask)
        self.squared, self.identity = self.matrix @ self.matrix, sparse.identity(mask.sum())

    def laplacian(self, values):
        return self.matrix @ values

    def solve(self, diagonal, alpha, right_side, start):
        precision = (diagonal * self.identity + alpha * self.squared).tocsr()
        mean, _ = cg(precision, right_side, start, rtol=TOLERANCE)
        sigma = len(mean) / len(self.eigenvalues) / (diagonal + alpha * self.eigenvalues**2)
        return mean, sigma.sum(), self.eigenvalues**2 @ sigma


def races(image, target):
    # The targets are for the size of the paper's images, which stands in for 1024x1024.
    is_large = len(image) == 1024
    if is_large:
        image = fit_to(image, 1024, 1280)
    plane, he = image[..., 0].astype(np.float32), sr.preset("he").vectors
    fit, prior = sr.separate(image), sr.VariationalBayes(mode="prior")

    def race(job, ours, peer, call, goal):
        return Race(job, ours, {peer: call}, goal if is_large else None)

    def five_dcts():
        return [fft.dctn(plane, norm="ortho") for _ in range(5)]

    yield race(
        "Bayesian separation, against transforms alone",
        lambda: sr.separate(image),
        "five SciPy DCTs",
        five_dcts,
        3,
    )
    if len(image) > 1024:
        return
    grid = reference.Rectangle(image.shape)

    def local():
        density = rgb_to_od(image, fit.profile.white)
        return smoothing.smooth(density, fit.profile.vectors, np.zeros(2, bool))

    def published():
        return reference.published(rgb_to_od(image).reshape(-1, 3), grid, he, "prior")

    yield race("Bayesian separation", lambda: sr.separate(image), "NumPy", local, 14)
    yield race("Algorithm 3", lambda: sr.separate(image, method=prior), "NumPy", published, 100)

    mask = sr.tissue_mask(image)
    masked = MaskedGrid(mask)
    short = sr.VariationalBayes(mode="prior", tol=0, max_iter=MASKED_ITERATIONS)
    padded, inked = image.copy(), image.copy()
    padded[: len(image) // 5], inked[len(image) // 3 :][: len(image) // 12] = 0, (40, 140, 70)
    for job, call in {
        "masked": lambda: sr.separate(image, mask=mask),
        "padded": lambda: sr.separate(padded),
        "inked": lambda: sr.separate(inked),
    }.items():
        plain = partial(sr.separate, image)
        yield race(f"Bayesian separation, {job}", call, "the plain image", plain, 1 / 1.5)
    yield race(
        "Algorithm 3, masked",
        lambda: sr.separate(image, method=short, mask=mask),
        "SciPy cg",
        lambda: reference.published(rgb_to_od(image[mask]), masked, he, "prior", 0, short.max_iter),
        10,
    )
