"""What a Bayesian fit believes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["ConvergenceWarning", "Posterior"]


class ConvergenceWarning(RuntimeWarning):
    """A Bayesian fit stopped at `max_iter`, before it reached its tolerance."""


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The parameters, variances and convergence of a `VariationalBayes` fit.

    Densities are in natural-log units. The paper's are in log10, so its `beta` and `alpha` are
    these times ``ln(10) ** 2``. The default model estimates its parameters around each pixel, and
    reports those of all its pixels together.

    Attributes
    ----------
    beta
        The precision of the noise in one channel of one pixel's density.
    correlation_area
        How many pixels count as one observation, because their noise is shared. The concentrations
        are solved with ``beta / correlation_area``. It is 1 in the paper's modes.
    alpha
        ``(n_stains,)``: the precision of each map's smoothness prior. In the paper's modes it is
        on the map's Laplacian, and in the default on its distance from what the neighbours predict.
    gamma
        ``(n_stains,)``: the precision of each vector's prior. It is 0 for a vector without a prior,
        and infinite for one that is held, as the default model's are.
    concentration_variance
        ``(n_stains,)``: the variance of one pixel of each map, averaged over the pixels.
    vector_variance
        ``(n_stains,)``: the variance of each component of each vector, given the concentrations.
        It does not cover the vectors' place within their plane, which the data hardly fix.
    history
        ``(iterations,)``: the largest of the stains' relative squared changes in each iteration.
        The default model is solved in one, and has ``[0]``.
    converged
        Whether that fell below the tolerance, and every conjugate-gradient solve reached its own.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue()
    >>> posterior = sr.separate(image).posterior
    >>> posterior.converged, round(posterior.noise, 2)
    (True, 0.01)
    """

    beta: float
    correlation_area: float
    alpha: NDArray[np.float64]
    gamma: NDArray[np.float64]
    concentration_variance: NDArray[np.float64]
    vector_variance: NDArray[np.float64]
    history: NDArray[np.float64]
    converged: bool

    @property
    def iterations(self) -> int:
        """The number of iterations that were run."""
        return len(self.history)

    @property
    def noise(self) -> float:
        """The standard deviation of the noise, ``beta ** -0.5``."""
        return float(self.beta**-0.5)

    def __repr__(self) -> str:
        alpha = ", ".join(f"{value:.4g}" for value in self.alpha)
        return (
            f"Posterior(beta={self.beta:.4g}, alpha=[{alpha}], iterations={self.iterations}, "
            f"converged={self.converged})"
        )


def posterior_of(fields: dict[str, Any]) -> Posterior:
    """Return the posterior that the core describes."""
    arrays: dict[str, Any] = {key: np.array(x) for key, x in fields.items() if type(x) is list}
    return Posterior(**(fields | arrays))
