//! Passes that the drop-in modules put in a row.

use pyo3::prelude::*;
use stainrs_core::compat::{byte_lab, histomics, passes};
use stainrs_core::maps::affine::Affine;
use stainrs_core::maps::lab;
use stainrs_core::math::linalg::{Mat3, Vec3};

use crate::pipeline::Pipeline;

#[pyfunction]
pub fn draw_bytes(rows: Mat3, white: f64) -> Pipeline {
    Pipeline(passes::draw_bytes(&rows, white))
}

#[pyfunction]
pub fn draw_floats(rows: Mat3, white: f64) -> Pipeline {
    Pipeline(passes::draw_floats(&rows, white))
}

#[pyfunction]
pub fn jitter(gain: [f32; 2], offset: [f32; 2]) -> Pipeline {
    Pipeline(passes::jitter(gain, offset))
}

#[pyfunction]
pub fn to_lab(sample_gain: f64) -> Pipeline {
    Pipeline(passes::to_lab(sample_gain))
}

#[pyfunction]
pub fn recolor_lab(sample_gain: f64, gain: Vec3, offset: Vec3) -> Pipeline {
    Pipeline(passes::recolor_lab(sample_gain, &Affine::per_channel(gain, offset)))
}

#[pyfunction]
pub fn to_byte_lab(gain: Vec3, offset: Vec3) -> Pipeline {
    Pipeline(byte_lab::of_image(&Affine::per_channel(gain, offset)))
}

#[pyfunction]
pub fn render_byte_lab(gain: Vec3, offset: Vec3) -> Pipeline {
    Pipeline(byte_lab::render(gain, offset))
}

#[pyfunction]
pub fn render_lab(gain: Vec3, offset: Vec3) -> Pipeline {
    Pipeline(lab::render(&Affine::per_channel(gain, offset)))
}

#[pyfunction]
pub fn rescale(gain: Vec3, offset: Vec3) -> Pipeline {
    Pipeline(passes::affine(&Affine::per_channel(gain, offset)))
}

#[pyfunction]
pub fn linear(matrix: Mat3) -> Pipeline {
    Pipeline(passes::affine(&Affine::linear(matrix)))
}

#[pyfunction]
pub fn truncate_levels() -> Pipeline {
    Pipeline(passes::truncate_levels())
}

#[pyfunction]
pub fn to_sda(glass: Option<Vec3>, signed: bool) -> Pipeline {
    Pipeline(histomics::to_sda(glass, signed))
}

#[pyfunction]
pub fn from_sda(glass: Option<Vec3>) -> Pipeline {
    Pipeline(histomics::from_sda(glass))
}

#[pyfunction]
pub fn to_ruderman() -> Pipeline {
    Pipeline(histomics::to_ruderman())
}

#[pyfunction]
pub fn from_ruderman() -> Pipeline {
    Pipeline(histomics::from_ruderman())
}
