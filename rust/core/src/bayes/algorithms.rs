//! Algorithms 1, 2 and 3, as published.

use super::spectrum::{PerNode, Spectrum};
use super::updates::{Concentrations, State, white_noise_variance};
use super::{Fit, Stopping};
use crate::runtime::interrupt;
use crate::{Result, Vectors};

/// The cap on `alpha / beta`. Real images stay below 100, and flat ones would reach infinity.
const MOST_SMOOTHING: f64 = 1e5;

/// What is known of the vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Algorithm 1: they are the reference.
    Known,
    /// Algorithm 2: nothing; the reference is only where they start.
    Free,
    /// Algorithm 3: they are near the reference.
    Prior,
}

/// What the algorithms need of the density, besides the concentrations' own sums.
pub struct Observed {
    /// The number of pixels.
    pub pixels: f64,
    /// The sum of all squared densities.
    pub energy: f64,
    /// How many of the Laplacian's eigenvalues lie at each node.
    pub eigenvalue_counts: PerNode,
    /// The noise variance in the highest frequencies.
    pub white_noise: f64,
}

impl Observed {
    /// What `spectrum` tells.
    pub fn new(spectrum: &Spectrum) -> Self {
        Self {
            pixels: spectrum.pixels(),
            energy: spectrum.energy(),
            eigenvalue_counts: *spectrum.counts(),
            white_noise: white_noise_variance(spectrum),
        }
    }
}

impl Algorithm {
    /// Iterates from `concentrations`, which start as the least squares of `reference`.
    pub(super) fn run(
        self,
        reference: &Vectors,
        observed: &Observed,
        concentrations: &mut dyn Concentrations,
        stopping: Stopping,
    ) -> Result<Fit> {
        let stains = 0..reference.count();
        let mut state = State::new(observed.pixels, *reference, concentrations.moments()?);
        if self == Self::Known {
            state.gamma = [f64::INFINITY; 3];
        }
        let mut history = Vec::new();
        while stopping.goes_on(&history) {
            interrupt::check()?;
            let is_first = history.is_empty();

            // Step 2. Three stains start without a residual, from which beta would be infinite.
            state.update_beta(observed.energy);
            if is_first && stains.len() == 3 {
                state.beta = 1.0 / observed.white_noise;
            }
            for stain in stains.clone() {
                state.update_alpha(stain, MOST_SMOOTHING);
                // The vectors start on the reference, from which gamma would be infinite.
                if self == Self::Prior && !is_first {
                    state.update_gamma(stain, reference.rows()[stain]);
                }
            }

            // Step 3.
            let mut changes = [0.0; 3];
            for stain in stains.clone() {
                let counts = &observed.eigenvalue_counts;
                changes[stain] = state.update_concentration(stain, concentrations, counts)?;
            }
            state.mean = concentrations.moments()?;

            // Step 4.
            if self != Self::Known {
                for stain in stains.clone() {
                    state.update_vector(stain, reference.rows()[stain]);
                }
            }
            history.push(state.relative_change(changes));
        }
        Ok(Fit::new(&state, history, stopping))
    }
}
