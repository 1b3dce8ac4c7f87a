"""Hidalgo-Gavira et al., pixel by pixel.

`y` is the density, ``(pixels, 3)``; `c` the concentrations, ``(pixels, stains)``; and `m` the
vectors, ``(stains, 3)``. Numbers in comments are the paper's equations.
"""

from types import SimpleNamespace

import numpy as np
from scipy import fft, ndimage, sparse

LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]]) / 4
LEAST_NOISE = 1 / (12 * 255**2)


class Rectangle:
    """The Laplacian F on a whole image with reflecting borders, which the DCT diagonalises."""

    def __init__(self, shape):
        self.shape = shape[:2]
        down, across = (np.cos(np.pi * np.arange(n) / n) for n in self.shape)
        self.eigenvalues = (1 - down[:, None] / 2 - across / 2).ravel()

    def laplacian(self, values):
        return ndimage.convolve(values.reshape(self.shape), LAPLACIAN, mode="reflect").ravel()

    def dct(self, values, transform=fft.dctn):
        image = values.reshape(*self.shape, -1)
        return transform(image, axes=(0, 1), norm="ortho").reshape(values.shape)

    def solve(self, diagonal, alpha, right_side, start):
        """With Sigma^-1 = diagonal I + alpha F'F: Sigma right_side, tr(Sigma), tr(F'F Sigma)."""
        sigma = 1 / (diagonal + alpha * self.eigenvalues**2)
        mean = self.dct(sigma * self.dct(right_side), fft.idctn)
        return mean, sigma.sum(), self.eigenvalues**2 @ sigma

    def noise_variance(self, y):
        """The power of the weakest colour in the highest frequencies."""
        weights, coefficients = self.eigenvalues**6, self.dct(y)
        scatter = (weights * coefficients.T) @ coefficients / max(weights.sum(), 1e-300)
        return max(np.linalg.eigvalsh(scatter)[0], LEAST_NOISE)


def laplacian_matrix(mask):
    """F among the pixels of `mask`, which reflects at its edges as at the image's."""
    down, across = (sparse.diags([1.0, 1.0], [-1, 1], shape=(n, n)) for n in mask.shape)
    links = sparse.kronsum(across, down, format="csr")[mask.ravel()][:, mask.ravel()]
    return (sparse.diags(np.ravel(links.sum(axis=1))) - links).tocsr() / 4


def published(y, grid, reference, mode, tol=1e-5, max_iter=500):
    """Algorithm 1, 2 or 3, for the `mode` "known", "free" or "prior", on a `Rectangle`."""
    n, stains = len(y), range(len(reference))
    m, c = reference.copy(), y @ np.linalg.pinv(reference)
    tr_c, tr_ftf_c, tr_m, gamma = np.zeros((4, len(reference)))
    history = []
    while len(history) < max_iter and not (history and history[-1] < tol):
        squares = (c**2).sum(axis=0)
        misfit = ((y - c @ m) ** 2).sum() + (tr_c + squares * tr_m + tr_c * tr_m).sum()  # 35
        beta = 1 / max(misfit / (3 * n), LEAST_NOISE)  # 32
        if len(reference) == 3 and not history:
            beta = 1 / grid.noise_variance(y)
        roughness = [(grid.laplacian(c[:, s]) ** 2).sum() for s in stains] + tr_ftf_c  # 36
        alpha = n / np.maximum(roughness, n / (1e5 * beta))  # 33
        if mode == "prior" and history:
            gamma = 3 / (((m - reference) ** 2).sum(axis=1) + tr_m)  # 34, 37

        previous = c.copy()
        for s in stains:
            z = without_others(y, c, m, s) @ m[s]  # 21
            diagonal = beta * (m[s] @ m[s] + tr_m[s])  # 31
            c[:, s], tr_c[s], tr_ftf_c[s] = grid.solve(diagonal, alpha[s], beta * z, c[:, s])  # 23

        for s in stains if mode != "known" else ():
            variance = 1 / (beta * (c[:, s] @ c[:, s] + tr_c[s]) + gamma[s])  # 28, 30
            explained = c[:, s] @ without_others(y, c, m, s)
            mean = variance * (beta * explained + gamma[s] * reference[s])  # 29
            m[s], tr_m[s] = mean / np.linalg.norm(mean), min(3 * variance / (mean @ mean), 1)
        history.append(relative_change(c, previous))
    return SimpleNamespace(
        vectors=m,
        concentrations=c,
        beta=beta,
        correlation_area=1,
        alpha=alpha,
        gamma=gamma if mode != "known" else np.full(len(m), np.inf),
        concentration_variance=tr_c / n,
        vector_variance=tr_m / 3,
        history=history,
    )


def without_others(y, c, m, s):
    """Equation 20."""
    return y - np.delete(c, s, axis=1) @ np.delete(m, s, axis=0)


def relative_change(c, previous):
    return (((c - previous) ** 2).sum(axis=0) / (c**2).sum(axis=0)).max()
