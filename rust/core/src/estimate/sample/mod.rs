//! From images to a sample of their tissue, and the colour of their glass.
//!
//! A [`Survey`] probes one image, and leaves a [`Summary`]: a bounded sample that merges with those
//! of other images, and ends as [`Tissue`].

mod classes;
mod glass;
mod pen;
mod probe;
mod summary;
mod survey;
mod tissue;
mod window;

pub use summary::Summary;
pub(crate) use summary::{GROUP, SURVEY_WORK};
pub use survey::Survey;
pub(super) use tissue::LEAST_DENSITY;
pub use tissue::{Tissue, TissueTest};

use super::{Densities, Mask, Options};
