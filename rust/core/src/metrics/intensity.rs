//! Normalized median intensity, from a histogram.

use std::sync::Mutex;

use ndarray::ArrayView2;

use super::tiles::{Source, TILE_PIXELS, Tile};
use crate::Result;
use crate::math::cumulative::Cumulative;
use crate::runtime::parallel;

/// Steps for each unit of `R + G + B`. As a multiple of 255 it counts 8-bit images exactly.
const STEPS: usize = 255 * 64;

/// The median of `R + G + B` over its 95th percentile, where `mask` is true; `None` if those
/// pixels are absent or black.
pub fn normalized_median_intensity(
    source: Source<'_, '_>,
    mask: Option<ArrayView2<'_, bool>>,
) -> Result<Option<f64>> {
    let image = source.image;
    let (rows, columns, _) = image.dim();
    let counts = Mutex::new(vec![0_u64; 3 * STEPS + 1]);
    parallel::map(Tile::cover((rows, columns), TILE_PIXELS, 0), image.area(), |tile| {
        let ([red, green, blue], weights) = (source.decode(&tile)?, tile.weights(mask));
        let counts = &mut counts.lock().unwrap()[..];
        for (((red, green), blue), weight) in red.iter().zip(green).zip(blue).zip(weights) {
            let step = ((red + green + blue) * STEPS as f32 + 0.5) as u16;
            counts[usize::from(step)] += u64::from(weight > 0.0);
        }
        Ok(())
    })?;

    let sums = Cumulative::new(counts.into_inner().unwrap());
    let [median, bright] = [50.0, 95.0].map(|q| sums.percentile(q, f64::from));
    Ok((sums.total() > 0 && bright > 0.0).then(|| median / bright))
}
