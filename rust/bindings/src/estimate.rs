//! `stainrs._core.estimate`.

use ndarray::Ix3;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stainrs_core::estimate::{self, Densities, Estimate, Stainings, Survey};
use stainrs_core::math::linalg::Vec3;
use stainrs_core::runtime::parallel;

use crate::arrays::{self, Array};
use crate::call::{ImageError, detached, raise};
use crate::profile::Profile;

/// A profile, the index of the reference that names its stains, and its diagnostics.
pub type Fitted<'py> = (Profile, usize, Bound<'py, PyDict>);

/// `estimate` as Python takes it.
pub fn fitted(py: Python<'_>, estimate: Estimate) -> PyResult<Fitted<'_>> {
    let (found, diagnostics) = (estimate.diagnostics, PyDict::new(py));
    diagnostics.set_item(pyo3::intern!(py, "tissue_pixels"), found.tissue_pixels)?;
    diagnostics.set_item(pyo3::intern!(py, "tissue_fraction"), found.tissue_fraction)?;
    diagnostics.set_item(pyo3::intern!(py, "angle"), found.angle)?;
    diagnostics.set_item(pyo3::intern!(py, "residual"), found.residual)?;
    diagnostics.set_item(pyo3::intern!(py, "unexplained"), found.unexplained)?;
    diagnostics.set_item(pyo3::intern!(py, "white_is_measured"), found.white_is_measured)?;
    Ok((Profile(estimate.profile), estimate.reference, diagnostics))
}

/// The expected stains and the white point.
#[pyclass(frozen, module = "stainrs._core.estimate")]
pub struct Options(pub estimate::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(
        references: Vec<Bound<'_, Profile>>,
        white: Option<Vec3>,
        least_sample: usize,
    ) -> PyResult<Self> {
        let profiles = references.iter().map(|profile| &profile.get().0);
        let candidates: Vec<_> = profiles.map(|profile| (profile.vectors, profile.roles)).collect();
        let stainings = Stainings::new(&candidates).map_err(raise)?;
        Ok(Self(estimate::Options { stainings, white, least_sample }))
    }
}

/// A way of placing the stain vectors.
#[pyclass(frozen, module = "stainrs._core.estimate")]
pub struct Method(pub estimate::Method);

#[pymethods]
impl Method {
    #[staticmethod]
    fn default() -> Self {
        Self(estimate::Method::Default)
    }

    #[staticmethod]
    fn given(stains: &Profile) -> Self {
        Self(estimate::Method::Given(stains.0.vectors))
    }

    #[staticmethod]
    fn macenko(percentile: f64) -> Self {
        Self(estimate::Method::Macenko { percentile })
    }

    #[staticmethod]
    fn vahadane(sparsity: f64) -> Self {
        Self(estimate::Method::Vahadane { sparsity })
    }
}

/// A bounded sample of any number of images.
#[pyclass(frozen, eq, module = "stainrs._core.estimate")]
#[derive(PartialEq)]
pub struct Summary(pub estimate::Summary);

#[pymethods]
impl Summary {
    #[new]
    fn new(
        tissue: Vec<f32>,
        whites: Vec<f32>,
        depth: u8,
        area: u64,
        shows_glass: bool,
    ) -> PyResult<Self> {
        estimate::Summary::from_parts(&tissue, &whites, depth, area, shows_glass)
            .map(Self)
            .map_err(raise)
    }

    #[staticmethod]
    fn of(
        images: &Array<'_>,
        masks: Option<&Array<'_>>,
        options: &Options,
        index: u64,
    ) -> PyResult<Self> {
        let (py, images) = (images.py(), arrays::images(images)?);
        let masks = arrays::masks(masks, &images)?;
        detached(py, || estimate::Summary::of_images(&images, &masks, &options.0, index)).map(Self)
    }

    #[getter]
    fn area(&self) -> u64 {
        self.0.area()
    }

    fn parts(&self) -> (Vec<f32>, Vec<f32>, u8, u64, bool) {
        self.0.to_parts()
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        detached(py, || Ok(Self(self.0.merge(&other.0))))
    }

    /// The densities that a published method would work on, as three planes; empty if blank.
    fn stained(&self, options: &Options) -> [Vec<f32>; 3] {
        let tissue = self.0.tissue(&options.0);
        let densities = if tissue.is_blank() { Densities::default() } else { tissue.stained() };
        densities.planes().map(<[f32]>::to_vec)
    }

    fn fit<'py>(
        &self,
        py: Python<'py>,
        options: &Options,
        method: &Method,
    ) -> PyResult<Fitted<'py>> {
        fitted(
            py,
            detached(py, || estimate::fit(&self.0.tissue(&options.0), &options.0, method.0))?,
        )
    }
}

/// Estimates each image by itself.
#[pyfunction]
fn fit_each<'py>(
    images: &Array<'py>,
    masks: Option<&Array<'py>>,
    options: &Options,
    method: &Method,
) -> PyResult<Vec<Fitted<'py>>> {
    let (py, images) = (images.py(), arrays::images(images)?);
    let masks = arrays::masks(masks, &images)?;
    let estimates =
        detached(py, || estimate::estimate_each(&images, &masks, &options.0, method.0))?;
    estimates.into_iter().map(|estimate| fitted(py, estimate)).collect()
}

/// Sets `out`, of `(images, rows, columns)`, to where each image shows tissue: by its own
/// survey, or by the colour of each pixel if there is a `profile`.
#[pyfunction]
fn tissue_mask(
    images: &Array<'_>,
    options: &Options,
    profile: Option<&Profile>,
    out: &Array<'_>,
) -> PyResult<()> {
    let (py, images) = (images.py(), arrays::images(images)?);
    let fits = |(count, rows, columns)| {
        count == images.len()
            && images.iter().all(|image| image.dim().0 == rows && image.dim().1 == columns)
    };
    let mut out = arrays::view_mut::<bool, Ix3>(out)
        .filter(|out| fits(out.dim()) && out.is_standard_layout())
        .ok_or_else(|| ImageError::new_err("the mask needs one boolean for each pixel"))?;
    detached(py, || {
        let work = 2 * out.len();
        parallel::map(images.iter().zip(out.outer_iter_mut()), work, |(&image, mut out)| {
            let survey = match profile {
                Some(profile) => Survey::by_profile(image, &profile.0),
                None => Survey::of(image, None, &options.0, 0)?,
            };
            survey.tissue_mask(image, out.as_slice_mut().unwrap_or_default())
        })?;
        Ok(())
    })
}

#[pymodule(submodule, name = "estimate")]
pub mod module {
    #[pymodule_export]
    use super::{Method, Options, Summary, fit_each, tissue_mask};
}
