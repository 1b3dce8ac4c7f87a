//! `stainrs._core.normalize`.

use pyo3::prelude::*;
use stainrs_core::math::linalg::Vec3;
use stainrs_core::normalize::colors::{self, Method, Statistics};
use stainrs_core::normalize::matching;
use stainrs_core::normalize::stains::{self, MatchStrength, Recipe};

use crate::arrays::{self, Array};
use crate::call::{OptionError, ProfileError, detached};
use crate::estimate::{Options, Summary};
use crate::pipeline::Pipeline;
use crate::profile::Profile;

/// The pass between two profiles.
#[pyfunction]
fn between_profiles(
    source: &Profile,
    target: &Profile,
    standard: Option<&Profile>,
    recipe: &str,
    match_strength: Option<bool>,
) -> PyResult<Pipeline> {
    let recipe = match recipe {
        "default" => Recipe::Default,
        "least_squares" => Recipe::LeastSquares,
        "nonnegative" => Recipe::NonNegative,
        _ => return Err(OptionError::new_err(format!("there is no recipe {recipe:?}"))),
    };
    let strength = match match_strength {
        None => MatchStrength::ExceptChromogens,
        Some(true) => MatchStrength::Always,
        Some(false) => MatchStrength::Never,
    };
    let standard = standard.map(|standard| &standard.0);
    Ok(Pipeline(stains::pipeline(&source.0, &target.0, standard, recipe, strength)))
}

/// From 0 to 1, how far two stainings are of one kind; 1 unless both were estimated.
#[pyfunction]
fn agreement(source: &Profile, target: &Profile) -> f64 {
    let tones = source.0.tones.zip(target.0.tones);
    tones.map_or(1.0, |(from, to)| matching::agreement(&from.evidence, &to.evidence))
}

fn method_named(name: &str) -> PyResult<Method> {
    match name {
        "reinhard" => Ok(Method::Reinhard),
        "histogram" => Ok(Method::Histogram),
        _ => Err(ProfileError::new_err(format!("there are no statistics of the method {name:?}"))),
    }
}

/// The numbers of a `TissueColors`.
#[pyclass(frozen, module = "stainrs._core.normalize")]
struct Colors(colors::Colors);

#[pymethods]
impl Colors {
    #[new]
    #[pyo3(signature = (method, rows, white, tissue_pixels, bits=None))]
    fn new(
        method: &str,
        rows: Vec<Vec3>,
        white: Vec3,
        tissue_pixels: f64,
        bits: Option<u8>,
    ) -> PyResult<Self> {
        let statistics = Statistics::from_rows(method_named(method)?, &rows).ok_or_else(|| {
            ProfileError::new_err(format!("{} rows are not those of {method}", rows.len()))
        })?;
        let bits = stainrs_core::pixels::bits::of_white(white).or(bits);
        Ok(Self(colors::Colors { statistics, white, bits, tissue_pixels }))
    }

    #[staticmethod]
    fn of(py: Python<'_>, summary: &Summary, options: &Options, method: &str) -> PyResult<Self> {
        let method = method_named(method)?;
        detached(py, || Ok(Self(colors::Colors::of(&summary.0.tissue(&options.0), method))))
    }

    #[staticmethod]
    fn of_each(
        images: &Array<'_>,
        masks: Option<&Array<'_>>,
        options: &Options,
        method: &str,
    ) -> PyResult<Vec<Self>> {
        let (py, images, method) = (images.py(), arrays::images(images)?, method_named(method)?);
        let masks = arrays::masks(masks, &images)?;
        let each = detached(py, || colors::Colors::of_each(&images, &masks, &options.0, method))?;
        Ok(each.into_iter().map(Self).collect())
    }

    #[getter]
    fn rows(&self) -> Vec<Vec3> {
        self.0.statistics.rows().to_vec()
    }

    #[getter]
    fn white(&self) -> Vec3 {
        self.0.white
    }

    #[getter]
    fn bits(&self) -> Option<u8> {
        self.0.bits
    }

    #[getter]
    fn tissue_pixels(&self) -> f64 {
        self.0.tissue_pixels
    }

    fn pipeline(&self, target: &Self) -> Pipeline {
        Pipeline(self.0.pipeline(&target.0))
    }
}

#[pymodule(submodule, name = "normalize")]
pub mod module {
    #[pymodule_export]
    use super::{Colors, agreement, between_profiles};
}
