//! Arithmetic that knows nothing of images.

pub(crate) mod cumulative;
pub mod linalg;
