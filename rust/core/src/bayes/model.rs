//! Fits one of the paper's algorithms, and takes its concentrations back to pixels with either solver.

use ndarray::ArrayViewMut3;

use super::algorithms::Observed;
use super::filter::Filter;
use super::region::Masked;
use super::region::Region;
use super::transform::{Coefficients, PASS_WORK, TASK_PIXELS};
use super::updates::State;
use super::{Algorithm, Spectrum, cg, rectangles, updates};
use crate::maps::affine::Affine;
use crate::maps::density;
use crate::math::linalg::Vec3;
use crate::runtime::parallel;
use crate::{Result, Vectors};

/// How to solve equation 23.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// Conjugate gradients where there is a mask, and the cosine transform elsewhere.
    Auto,
    /// The cosine transform. Masks then limit the estimate, but not the smoothing.
    Spectral,
    /// Conjugate gradients.
    ConjugateGradients,
}

/// When the iterations end.
#[derive(Clone, Copy, Debug)]
pub struct Stopping {
    /// The relative squared change in the concentrations below which the fit has converged.
    pub tolerance: f64,
    /// The most iterations; one is always run.
    pub max_iterations: usize,
}

impl Stopping {
    fn is_met(self, history: &[f64]) -> bool {
        history.last().is_some_and(|&change| change < self.tolerance)
    }

    pub(super) fn goes_on(self, history: &[f64]) -> bool {
        history.len() < self.max_iterations.max(1) && !self.is_met(history)
    }
}

/// The posterior, without the concentrations' means.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The mean of each stain's vector.
    pub vectors: Vectors,
    /// The variance of each component of each vector.
    pub vector_variance: Vec3,
    /// The variance of one pixel of each concentration map, on average.
    pub concentration_variance: Vec3,
    /// The precision of the noise.
    pub beta: f64,
    /// How many pixels count as one observation; equation 23 takes `beta` over this.
    pub correlation_area: f64,
    /// The precision of each stain's smoothness prior.
    pub alpha: Vec3,
    /// The precision of each vector's prior: 0 if it is free, and infinite if it is held.
    pub gamma: Vec3,
    /// The stopping criterion after each iteration.
    pub history: Vec<f64>,
    /// Whether that criterion, and every conjugate-gradient solve, reached its tolerance.
    pub converged: bool,
}

impl Fit {
    pub(super) fn new(state: &State, history: Vec<f64>, stopping: Stopping) -> Self {
        let variance = |s: usize| state.covariance.products[s][s] / state.pixels.max(1.0);
        Self {
            vectors: state.vectors,
            vector_variance: state.vector_variance,
            concentration_variance: std::array::from_fn(variance),
            beta: state.beta,
            correlation_area: 1.0,
            alpha: state.alpha,
            gamma: state.gamma,
            converged: stopping.is_met(&history),
            history,
        }
    }
}

/// The spectrum of a batch's density. A masked image gives that of the rectangles within its mask.
pub fn summarize(batch: &[Masked<'_>], white: Vec3) -> Result<Spectrum> {
    let pieces = batch.iter().filter(|(image, _)| image.area() > 0).flat_map(|&(image, mask)| {
        mask.map_or_else(|| vec![image], |mask| rectangles::within(image, mask))
    });
    Spectrum::of_images(&density::of_image(white, &Affine::IDENTITY), pieces.collect())
}

impl Algorithm {
    /// Fits the images behind `spectrum`.
    pub(super) fn fit(
        self,
        reference: &Vectors,
        spectrum: &Spectrum,
        stopping: Stopping,
    ) -> Result<Fit> {
        Ok(self.on_spectrum(reference, spectrum, stopping)?.0)
    }

    /// Fits a batch of images of one size, and writes each one's concentrations to
    /// its contiguous array in `outs`. Conjugate gradients give least squares outside a mask.
    pub(super) fn separate(
        self,
        reference: &Vectors,
        batch: &[Masked<'_>],
        white: Vec3,
        solver: Solver,
        stopping: Stopping,
        mut outs: Vec<ArrayViewMut3<'_, f32>>,
    ) -> Result<Fit> {
        let pixels: usize = batch.iter().map(|(image, _)| image.area()).sum();
        if pixels == 0 {
            return self.fit(reference, &Spectrum::default(), stopping);
        }
        let batch: Vec<Masked<'_>> = batch
            .iter()
            .map(|&(image, mask)| {
                (image, mask.filter(|&mask| rectangles::count(mask) < mask.len()))
            })
            .collect();
        let needs_cg = |(_, mask): &Masked<'_>| match solver {
            Solver::Auto => mask.is_some(),
            Solver::Spectral => false,
            Solver::ConjugateGradients => true,
        };
        if batch.iter().any(needs_cg) {
            return self.on_region(reference, &batch, white, stopping, &mut outs);
        }

        // Large images take turns, each on all threads.
        let work = if batch[0].0.area() < 4 * TASK_PIXELS { 3 * PASS_WORK * pixels } else { 0 };
        let density = density::of_image(white, &Affine::IDENTITY);
        let transformed =
            parallel::map(&batch, work, |&(image, _)| Coefficients::new(&density, image))?;
        let spectrum = summarize_with(&batch, &transformed, white)?;
        let (fit, filter) = self.on_spectrum(reference, &spectrum, stopping)?;
        let table = filter.table();
        parallel::map(transformed.into_iter().zip(outs), work, |(coefficients, out)| {
            table.apply(coefficients, out)
        })?;
        Ok(fit)
    }

    /// Runs the algorithm with the spectral solver.
    fn on_spectrum<'a>(
        self,
        reference: &Vectors,
        spectrum: &'a Spectrum,
        stopping: Stopping,
    ) -> Result<(Fit, Filter<'a>)> {
        let mut filter = Filter::least_squares(spectrum, reference);
        let fit = self.run(reference, &Observed::new(spectrum), &mut filter, stopping)?;
        Ok((fit, filter))
    }

    /// Runs the algorithm with conjugate gradients, and writes the concentrations.
    fn on_region(
        self,
        reference: &Vectors,
        batch: &[Masked<'_>],
        white: Vec3,
        stopping: Stopping,
        outs: &mut [ArrayViewMut3<'_, f32>],
    ) -> Result<Fit> {
        let white_noise = updates::white_noise_variance(&summarize(batch, white)?);
        let region = Region::new(batch, white)?;
        let mut maps = cg::Maps::least_squares(&region, reference)?;
        let (pixels, eigenvalue_counts) = (region.pixels(), region.eigenvalue_counts());
        let observed = Observed { pixels, energy: maps.energy()?, eigenvalue_counts, white_noise };
        let mut fit = self.run(reference, &observed, &mut maps, stopping)?;
        fit.converged &= maps.write(&fit.vectors, outs)?;
        Ok(fit)
    }
}

/// [`summarize`], which does not transform whole images again.
fn summarize_with(
    batch: &[Masked<'_>],
    transformed: &[Coefficients],
    white: Vec3,
) -> Result<Spectrum> {
    let (mut whole, mut others) = (Vec::new(), Vec::new());
    for (&masked, coefficients) in batch.iter().zip(transformed) {
        match masked.1 {
            None => whole.push(coefficients),
            Some(_) => others.push(masked),
        }
    }
    Ok(Spectrum::of_coefficients(&whole)?.merge(&summarize(&others, white)?))
}
