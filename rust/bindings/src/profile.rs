//! The numbers of a stain profile.

use pyo3::prelude::*;
use pyo3::types::PyString;
use stainrs_core::linalg::Vec3;
use stainrs_core::profile::Status;
use stainrs_core::{Vectors, bits};

use crate::call::raise;

/// The numbers of a `StainProfile`, in the form that the core uses.
#[pyclass(frozen, module = "stainrs._core")]
pub struct Profile(pub stainrs_core::Profile);

/// One value for each stain, padded to three.
fn padded<T: Copy + Default>(values: &[T]) -> [T; 3] {
    std::array::from_fn(|stain| values.get(stain).copied().unwrap_or_default())
}

#[pymethods]
impl Profile {
    #[new]
    #[pyo3(signature = (vectors, white, strength=None, missing=vec![], anchors=vec![], bits=None))]
    fn new(
        vectors: Vec<Vec3>,
        white: Vec3,
        strength: Option<Vec<f64>>,
        missing: Vec<bool>,
        anchors: Vec<Vec3>,
        bits: Option<u8>,
    ) -> PyResult<Self> {
        Ok(Self(stainrs_core::Profile {
            strength: strength.as_deref().map(padded),
            missing: padded(&missing),
            anchors,
            bits: bits::of_white(white).or(bits),
            ..stainrs_core::Profile::new(Vectors::new(&vectors).map_err(raise)?, white)
        }))
    }

    /// A copy that knows the chromogens among these names.
    fn named(&self, names: Vec<Bound<'_, PyString>>) -> Self {
        let names: Vec<_> = names.iter().map(PyStringMethods::to_string_lossy).collect();
        Self(self.0.clone().named(&names))
    }

    fn at_bits(&self, bits: Option<u8>) -> Self {
        Self(self.0.at_bits(bits))
    }

    #[getter]
    fn bits(&self) -> Option<u8> {
        self.0.bits
    }

    #[getter]
    fn has_chromogen(&self) -> bool {
        self.0.chromogens.contains(&true)
    }

    #[getter]
    fn n_stains(&self) -> usize {
        self.0.vectors.count()
    }

    #[getter]
    fn vectors(&self) -> Vec<Vec3> {
        self.0.vectors.rows().to_vec()
    }

    #[getter]
    fn white(&self) -> Vec3 {
        self.0.white
    }

    #[getter]
    fn strength(&self) -> Option<Vec<f64>> {
        self.0.strength.map(|strength| strength[..self.n_stains()].to_vec())
    }

    #[getter]
    fn missing(&self) -> Vec<bool> {
        self.0.missing[..self.n_stains()].to_vec()
    }

    #[getter]
    fn anchors(&self) -> Vec<Vec3> {
        self.0.anchors.clone()
    }

    #[getter]
    fn status(&self) -> &'static str {
        match self.0.status() {
            Status::Ok => "ok",
            Status::MissingStain => "missing_stain",
            Status::Blank => "blank",
        }
    }
}
