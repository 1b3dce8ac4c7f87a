//! Threads and vector levels.

use pyo3::prelude::*;
use stainrs_core::runtime::parallel;
use stainrs_core::simd;

use crate::call::raise;

#[pyfunction]
pub fn set_num_threads(count: usize) {
    parallel::set_num_threads(count);
}

#[pyfunction]
pub fn num_threads() -> usize {
    parallel::num_threads()
}

#[pyfunction]
pub fn vector_levels() -> Vec<&'static str> {
    simd::levels()
}

#[pyfunction]
pub fn set_vector_level(name: &str) -> PyResult<()> {
    simd::set_level(name).map_err(raise)
}
