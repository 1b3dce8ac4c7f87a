//! `stainrs._core.bayes`.

use ndarray::{ArrayViewMut3, Ix4};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stainrs_core::bayes::{self, Algorithm, Evidence, Fit, Smoother, Solver, Spectrum, Stopping};
use stainrs_core::estimate::Estimate;
use stainrs_core::math::linalg::Vec3;
use stainrs_core::pixels::Image;

use crate::arrays::{self, Array};
use crate::call::{ImageError, OptionError, detached, raise};
use crate::estimate::{self, Fitted, fitted};
use crate::profile::Profile;

/// A profile as `estimate` returns it, and the fields of its posterior.
type WithPosterior<'py> = (Fitted<'py>, Bound<'py, PyDict>);

fn with_posterior(py: Python<'_>, (estimate, fit): (Estimate, Fit)) -> PyResult<WithPosterior<'_>> {
    Ok((fitted(py, estimate)?, posterior(py, fit)?))
}

fn posterior(py: Python<'_>, fit: Fit) -> PyResult<Bound<'_, PyDict>> {
    let (stains, posterior) = (..fit.vectors.count(), PyDict::new(py));
    posterior.set_item("beta", fit.beta)?;
    posterior.set_item("correlation_area", fit.correlation_area)?;
    posterior.set_item("alpha", &fit.alpha[stains])?;
    posterior.set_item("gamma", &fit.gamma[stains])?;
    posterior.set_item("concentration_variance", &fit.concentration_variance[stains])?;
    posterior.set_item("vector_variance", &fit.vector_variance[stains])?;
    posterior.set_item("history", fit.history)?;
    posterior.set_item("converged", fit.converged)?;
    Ok(posterior)
}

/// The concentrations of each of `images`, from an array of `(images, rows, columns, stains)`.
fn maps<'a>(
    out: &'a Array<'_>,
    images: &[Image<'_>],
    stains: usize,
) -> PyResult<Vec<ArrayViewMut3<'a, f32>>> {
    let fits = |(count, rows, columns, planes)| {
        (count, planes) == (images.len(), stains)
            && images.iter().all(|image| (image.dim().0, image.dim().1) == (rows, columns))
    };
    let out = arrays::view_mut::<f32, Ix4>(out)
        .filter(|out| out.is_standard_layout() && fits(out.dim()))
        .ok_or_else(|| ImageError::new_err("the output needs a float for each pixel and stain"))?;
    Ok(out.into_outer_iter_mut().collect())
}

/// Writes the default model's concentrations for known stains to `out`, and returns the posterior.
/// Each image has its own of the `whites`, which suits its bit depth.
#[pyfunction]
fn smooth<'py>(
    profile: &Profile,
    whites: Vec<Vec3>,
    images: &Array<'py>,
    masks: Option<&Array<'py>>,
    out: &Array<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, images) = (images.py(), arrays::images(images)?);
    let masks = arrays::masks(masks, &images)?;
    let outs = maps(out, &images, profile.0.vectors.count())?;
    let batch: Vec<_> = images.into_iter().zip(masks).collect();
    let smoother = Smoother::new(&profile.0);
    posterior(py, smoother.fit(&detached(py, || smoother.run(&batch, whites, outs))?))
}

/// The settings of a fit.
#[pyclass(frozen, module = "stainrs._core.bayes")]
struct Estimator(bayes::Estimator);

#[pymethods]
impl Estimator {
    #[new]
    fn new(
        mode: &str,
        options: &estimate::Options,
        solver: &str,
        tolerance: f64,
        max_iterations: usize,
    ) -> PyResult<Self> {
        let algorithm = match mode {
            "anchored" => None,
            "known" => Some(Algorithm::Known),
            "free" => Some(Algorithm::Free),
            "prior" => Some(Algorithm::Prior),
            _ => return Err(OptionError::new_err(format!("there is no mode {mode:?}"))),
        };
        let solver = match solver {
            "auto" => Solver::Auto,
            "spectral" => Solver::Spectral,
            "cg" => Solver::ConjugateGradients,
            _ => return Err(OptionError::new_err(format!("there is no solver {solver:?}"))),
        };
        let stopping = Stopping { tolerance, max_iterations };
        Ok(Self(bayes::Estimator { algorithm, options: options.0.clone(), solver, stopping }))
    }

    fn summarize(
        &self,
        images: &Array<'_>,
        masks: Option<&Array<'_>>,
        index: u64,
    ) -> PyResult<Summary> {
        let (py, images) = (images.py(), arrays::images(images)?);
        let masks = arrays::masks(masks, &images)?;
        detached(py, || self.0.summarize(&images, &masks, index)).map(Summary)
    }

    fn fit<'py>(&self, py: Python<'py>, summary: &Summary) -> PyResult<WithPosterior<'py>> {
        with_posterior(py, detached(py, || self.0.fit(&summary.0))?)
    }

    /// Writes the concentrations to `out`, of `(images, rows, columns, stains)`.
    fn separate<'py>(
        &self,
        images: &Array<'py>,
        masks: Option<&Array<'py>>,
        out: &Array<'py>,
    ) -> PyResult<WithPosterior<'py>> {
        let (py, images) = (images.py(), arrays::images(images)?);
        let masks = arrays::masks(masks, &images)?;
        let outs = maps(out, &images, self.0.options.stainings.all()[0].vectors.count())?;
        with_posterior(py, detached(py, || self.0.separate(&images, &masks, outs))?)
    }
}

/// The fields of an [`Evidence`].
type Sums = (f64, [f64; 2], f64);

/// All that a fit needs of any number of images.
#[pyclass(frozen, module = "stainrs._core.bayes")]
struct Summary(bayes::Summary);

#[pymethods]
impl Summary {
    #[new]
    fn new(sample: &estimate::Summary, spectrum: Vec<f64>, evidence: Sums) -> PyResult<Self> {
        let spectrum = Spectrum::from_numbers(&spectrum).map_err(raise)?;
        let (pixels, squares, finest) = evidence;
        let evidence = Evidence { pixels, squares, finest };
        Ok(Self(bayes::Summary { sample: sample.0.clone(), spectrum, evidence }))
    }

    #[getter]
    fn area(&self) -> u64 {
        self.0.sample.area()
    }

    fn parts(&self) -> (estimate::Summary, Vec<f64>, Sums) {
        let Evidence { pixels, squares, finest } = self.0.evidence;
        let sample = estimate::Summary(self.0.sample.clone());
        (sample, self.0.spectrum.to_numbers(), (pixels, squares, finest))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        detached(py, || Ok(Self(self.0.merge(&other.0))))
    }
}

#[pymodule(submodule, name = "bayes")]
pub mod module {
    #[pymodule_export]
    use super::{Estimator, Summary, smooth};

    #[pymodule_export]
    const HALO: usize = super::bayes::HALO;
}
