//! The numerics of stainrs.
//!
//! Every job has two steps: *estimate* a small [`Profile`] from statistics of the pixels, then
//! *apply* one pass of a [`pixels::Pipeline`] that was built from it.

pub mod augment;
pub mod bayes;
pub mod compat;
mod error;
pub mod estimate;
pub mod maps;
pub mod math;
pub mod measure;
pub mod metrics;
pub mod normalize;
pub mod pixels;
pub mod profile;
pub mod runtime;
pub mod simd;

pub use error::{Error, Result};
pub use profile::{Profile, Vectors};
