//! `stainrs._core.measure`.

use pyo3::prelude::*;
use stainrs_core::math::linalg::Vec3;
use stainrs_core::measure::{self, Tally};

use crate::arrays::{self, Array};
use crate::call::{ImageError, detached};
use crate::profile::Profile;

/// Measures one stain on one slide.
#[pyclass(frozen, module = "stainrs._core.measure")]
pub struct Gauge(measure::Gauge);

#[pymethods]
impl Gauge {
    #[new]
    fn new(source: &Profile, unmixing: Vec3, thresholds: Vec3) -> Self {
        Self(measure::Gauge::new(&source.0, unmixing, thresholds))
    }

    /// Tissue, amount, saturated, then the pixels above each threshold.
    fn tally(&self, image: &Array<'_>, masks: Option<&Array<'_>>) -> PyResult<[f64; 6]> {
        let (py, images) = (image.py(), arrays::images(image)?);
        let masks = arrays::masks(masks, &images)?;
        let ([image], [mask]) = (&images[..], &masks[..]) else {
            return Err(ImageError::new_err("a tally is of one image"));
        };
        let Tally { tissue, amount, saturated, above } =
            detached(py, || self.0.tally(*image, *mask))?;
        Ok([tissue, amount, saturated, above[0], above[1], above[2]])
    }
}

#[pymodule(submodule, name = "measure")]
pub mod module {
    #[pymodule_export]
    use super::Gauge;
}
