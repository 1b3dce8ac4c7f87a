//! `stainrs._core.measure`.

use ndarray::Ix2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use stainrs_core::math::linalg::Vec3;
use stainrs_core::measure::{self, Tally};
use stainrs_core::pixels::Image;

use crate::arrays::{self, Array};
use crate::call::{ImageError, detached, raise};
use crate::profile::Profile;

/// Measures one stain on one slide.
#[pyclass(frozen, module = "stainrs._core.measure")]
pub struct Gauge(measure::Gauge);

#[pymethods]
impl Gauge {
    #[new]
    fn new(source: &Profile, stains: &Profile, unmixing: Vec3, thresholds: Vec3) -> PyResult<Self> {
        measure::Gauge::new(&source.0, &stains.0, unmixing, thresholds).map(Self).map_err(raise)
    }

    /// For each pixel `FOREIGN`, `CHROMOGEN` or 0; or None for all 0.
    fn review<'py>(&self, image: &Array<'py>) -> PyResult<Option<Bound<'py, PyArray2<u8>>>> {
        let (py, image) = (image.py(), only(image)?);
        let verdicts = detached(py, || self.0.review(image))?;
        Ok(verdicts.map(|verdicts| verdicts.into_pyarray(py)))
    }

    /// Tissue, saturated, the sums of three densities, then the pixels above each threshold.
    fn tally(
        &self,
        image: &Array<'_>,
        masks: Option<&Array<'_>>,
        verdicts: Option<&Array<'_>>,
    ) -> PyResult<[f64; module::TALLY_LENGTH]> {
        let (py, image) = (image.py(), only(image)?);
        let (mask, (rows, columns, _)) = (arrays::masks(masks, &[image])?[0], image.dim());
        let verdicts = verdicts.map(|verdicts| {
            arrays::view::<u8, Ix2>(verdicts)
                .filter(|verdicts| verdicts.dim() == (rows, columns))
                .ok_or_else(|| ImageError::new_err("the verdicts are not those of this image"))
        });
        let verdicts = verdicts.transpose()?;
        let Tally { tissue, saturated, density: [r, g, b], above: [weak, moderate, strong] } =
            detached(py, || self.0.tally(image, mask, verdicts))?;
        Ok([tissue, saturated, r, g, b, weak, moderate, strong])
    }
}

fn only<'a>(array: &'a Array<'_>) -> PyResult<Image<'a>> {
    match arrays::images(array)?[..] {
        [image] => Ok(image),
        _ => Err(ImageError::new_err("a gauge takes one image")),
    }
}

#[pymodule(submodule, name = "measure")]
pub mod module {
    #[pymodule_export]
    use super::Gauge;

    #[pymodule_export]
    const FOREIGN: u8 = super::measure::FOREIGN;
    #[pymodule_export]
    const CHROMOGEN: u8 = super::measure::CHROMOGEN;
    #[pymodule_export]
    pub const TALLY_LENGTH: usize = 8;
}
