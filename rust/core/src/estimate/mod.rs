//! Blind estimation of a staining, in three steps.
//!
//! 1. [`sample`] finds the light, and draws pixels of tissue. It knows nothing of dyes.
//! 2. [`solve`] turns densities into stain vectors. It knows nothing of glass or names.
//! 3. [`label`] says which known staining explains the sample, and which of its stains are there.
//!
//! [`fit`] joins them, and adds the [`Tones`] that normalizers and augmenters work from.

#![allow(clippy::needless_bitwise_bool, reason = "branches would stop the vectoriser")]

mod cloud;
mod densities;
mod fit;
mod label;
mod lanes;
pub mod order;
mod sample;
mod solve;
mod tones;

pub use densities::Densities;
pub use fit::{Diagnostics, Estimate, describe, estimate_each, fit};
pub use label::{Evidence, Stainings};
pub(crate) use sample::{GROUP, SURVEY_WORK};
pub use sample::{Summary, Survey, Tissue, TissueTest};
pub use solve::{Angles, Method, Plane, nmf};
pub use tones::{EXTREMES, Palette, Tones};

pub(crate) use lanes::ramp;

use crate::math::linalg::Vec3;

/// True where a pixel may be used; `None` allows all.
pub type Mask<'a> = Option<ndarray::ArrayView2<'a, bool>>;

/// What is known before looking at the pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The stainings that the images may have.
    pub stainings: Stainings,
    /// The white point, or `None` to measure it on glass.
    pub white: Option<Vec3>,
    /// The fewest tissue pixels to draw from an image that has so many.
    pub least_sample: usize,
}
