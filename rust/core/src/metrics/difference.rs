//! The mean over pixels of how far two images are apart.

use ndarray::ArrayView2;

use super::ciede2000::ciede2000;
use super::tiles::{Source, TILE_PIXELS, Tile};
use crate::pixels::BLOCK;
use crate::runtime::parallel;
use crate::simd::{Lanes3, Select, Simd, SimdBase, SimdFloat, each, splat, vectorized};
use crate::{Error, Result};

/// How the three channels of two pixels are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// The sum of squares.
    Squared,
    /// Its root; between CIELAB colours, this is CIE76.
    Euclidean,
    /// CIEDE2000, between CIELAB colours.
    Ciede2000,
}

impl Difference {
    #[inline(always)]
    fn at_lanes<S: Simd>(self, simd: S, a: Lanes3<S>, b: Lanes3<S>) -> S::f32s {
        let [x, y, z] = each!(c => a[c] - b[c]);
        let squared = x.mul_add(x, y.mul_add(y, z * z));
        match self {
            Self::Squared => squared,
            Self::Euclidean => squared.sqrt(),
            Self::Ciede2000 => ciede2000(simd, a, b),
        }
    }
}

/// The mean `difference` between the pixels of `a` and `b` where `mask` is true.
pub fn mean_difference(
    a: Source<'_, '_>,
    b: Source<'_, '_>,
    mask: Option<ArrayView2<'_, bool>>,
    difference: Difference,
) -> Result<f64> {
    let tiles = Tile::cover(a.common_size(&b)?, TILE_PIXELS, 0);
    if let (Some(x), Some(y), None, Difference::Squared) = (a.bytes(), b.bytes(), mask, difference)
        && x.len() == y.len()
        && !x.is_empty()
    {
        return Ok(squared_levels(x, y)? as f64 / (255.0 * 255.0 * a.image.area() as f64));
    }
    let work = a.image.area() * if difference == Difference::Squared { 1 } else { 6 };
    let sums = parallel::map(tiles, work, |tile| {
        let (a, b, weights) = (a.decode(&tile)?, b.decode(&tile)?, tile.weights(mask));
        Ok(vectorized!(simd => sum_and_count(simd, &a, &b, &weights[..], difference)))
    })?;
    let (sum, count) = sums.iter().fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
    if count == 0.0 {
        return Err(Error::Image("no pixel to compare: the image or its mask is empty".into()));
    }
    super::finite(sum / count)
}

/// The sum of squared differences between bytes, several times faster than through floats.
fn squared_levels(a: &[u8], b: &[u8]) -> Result<u64> {
    // The sum of this many squares fits into 32 bits.
    const CHUNK: usize = 64 * 1024;
    let sums = parallel::map(a.chunks(CHUNK).zip(b.chunks(CHUNK)), a.len() / 16, |(a, b)| {
        Ok(vectorized!(simd => {
            let (_, mut sum) = (simd, 0);
            for (&a, &b) in a.iter().zip(b) {
                let step = i32::from(i16::from(a) - i16::from(b));
                sum += (step * step) as u32;
            }
            u64::from(sum)
        }))
    })?;
    Ok(sums.iter().sum())
}

#[inline(always)]
fn sum_and_count<S: Simd>(
    simd: S,
    a: &[Vec<f32>; 3],
    b: &[Vec<f32>; 3],
    weights: &[f32],
    difference: Difference,
) -> (f64, f64) {
    let (zero, lanes) = (splat(simd, 0.0), S::f32s::LEN);
    let (mut total, mut count) = (0.0, zero);
    // Single precision is enough for the sum of one block.
    for (block, weights) in weights.chunks(BLOCK).enumerate() {
        let mut sum = zero;
        for (vector, weight) in weights.chunks_exact(lanes).enumerate() {
            let start = block * BLOCK + vector * lanes;
            let a = each!(c => S::f32s::from_slice(simd, &a[c][start..][..lanes]));
            let b = each!(c => S::f32s::from_slice(simd, &b[c][start..][..lanes]));
            let weight = S::f32s::from_slice(simd, weight);
            sum += weight.simd_gt(0.0).select(difference.at_lanes(simd, a, b), zero);
            count += weight;
        }
        total += f64::from(sum.reduce_sum());
    }
    (total, count.reduce_sum().into())
}
