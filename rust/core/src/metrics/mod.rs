//! Measures of images, and of the difference between two.

mod ciede2000;
mod difference;
mod intensity;
mod ssim;
mod tiles;

pub use difference::{Difference, mean_difference};
pub use intensity::normalized_median_intensity;
pub use ssim::{Ssim, ssim};
pub use tiles::Source;

use crate::{Error, Result};

/// `score`, unless the squares of unbounded values overflowed on the way to it.
fn finite(score: f64) -> Result<f64> {
    if score.is_finite() {
        return Ok(score);
    }
    Err(Error::Image("the values are too large to compare; check them and data_range".into()))
}
