//! The numerics of stainrs.
//!
//! Every job has two steps: *estimate* a small [`Profile`] from statistics of the pixels, then
//! *apply* one pass of a [`pixels::Pipeline`] that was built from it.

pub mod affine;
pub mod augment;
pub mod bayes;
pub mod bits;
pub mod compat;
mod cumulative;
pub mod curves;
pub mod density;
mod depth;
mod error;
pub mod estimate;
pub mod interrupt;
pub mod lab;
pub mod levels;
pub mod linalg;
pub mod measure;
mod memory;
pub mod metrics;
pub mod normalize;
pub mod parallel;
pub mod path;
pub mod pixels;
pub mod power;
pub mod profile;
pub mod recolor;
pub mod simd;
pub mod unmix;
mod vectors;

pub use error::{Error, Result};
pub use profile::Profile;
pub use vectors::Vectors;
