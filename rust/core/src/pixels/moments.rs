//! Mean and deviation of each channel, over all of an image's pixels.

use ndarray::ArrayView2;

use super::{Block, Image, Pipeline};
use crate::Result;
use crate::math::linalg::{self, Vec3};
use crate::simd::{Precision, Simd, SimdBase, SimdFloat, each, splat, vectorized};

/// Sums from which means and deviations follow. They add up across images.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The number of pixels, or their total weight.
    pub count: f64,
    /// The sum of each channel.
    pub sum: Vec3,
    /// The sum of each channel's squares.
    pub squares: Vec3,
}

impl Moments {
    /// The moments of what `pipeline` makes of `image`, without transparent and masked-out pixels.
    pub fn of_image(
        pipeline: &Pipeline,
        image: Image<'_>,
        mask: Option<ArrayView2<'_, bool>>,
    ) -> Result<Self> {
        let mask = mask.as_ref().map(|mask| mask.as_standard_layout());
        let mask = mask.as_ref().and_then(|mask| mask.as_slice());
        let has_alpha = image.dim().2 == 4;
        let precision = match image {
            Image::U8(_) => Precision::Byte,
            _ => Precision::Float,
        };
        let strips = pipeline.fold(image, precision, Self::default, |total, start, block| {
            let weights = &mut block.planes[3][..block.len];
            if has_alpha {
                for weight in weights.iter_mut() {
                    *weight = f32::from(*weight > 0.0);
                }
            } else {
                weights.fill(1.0);
            }
            for (weight, &usable) in weights.iter_mut().zip(mask.map_or(&[][..], |m| &m[start..])) {
                *weight *= f32::from(usable);
            }
            *total = total.merge(&Self::of_block(block));
        })?;
        Ok(strips.iter().fold(Self::default(), |total, strip| total.merge(strip)))
    }

    /// The moments of a block's pixels, weighted by its fourth plane.
    pub fn of_block(block: &mut Block) -> Self {
        let padding = block.len..block.padded_len();
        for plane in &mut block.planes {
            plane[padding.clone()].fill(0.0);
        }
        vectorized!(simd => weighted_sums(simd, block))
    }

    /// The moments of both sets of pixels together.
    pub fn merge(&self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: linalg::add(self.sum, other.sum),
            squares: linalg::add(self.squares, other.squares),
        }
    }

    /// The mean of each channel; zero without pixels.
    pub fn mean(&self) -> Vec3 {
        linalg::scale(self.sum, 1.0 / self.count.max(f64::MIN_POSITIVE))
    }

    /// The population standard deviation of each channel; zero without pixels.
    pub fn deviation(&self) -> Vec3 {
        let (mean, count) = (self.mean(), self.count.max(f64::MIN_POSITIVE));
        each!(c => (self.squares[c] / count - mean[c] * mean[c]).max(0.0).sqrt())
    }
}

#[inline(always)]
fn weighted_sums<S: Simd>(simd: S, block: &Block) -> Moments {
    // Summing about the first pixel keeps single precision exact on flat images.
    let origin = each!(c => block.planes[c][0]);
    let zero = splat(simd, 0.0);
    let (mut count, mut sum, mut squares) = (zero, [zero; 3], [zero; 3]);
    let weights = block.planes[3][..block.padded_len()].chunks_exact(S::f32s::LEN);
    for (index, weight) in weights.enumerate() {
        let (weight, x) = (S::f32s::from_slice(simd, weight), block.load(simd, index));
        count += weight;
        for c in 0..3 {
            let offset = x[c] - origin[c];
            let weighted = offset * weight;
            sum[c] += weighted;
            squares[c] = weighted.mul_add(offset, squares[c]);
        }
    }
    let count = f64::from(count.reduce_sum());
    let origin = origin.map(f64::from);
    let sum = each!(c => f64::from(sum[c].reduce_sum()));
    Moments {
        count,
        sum: each!(c => sum[c] + count * origin[c]),
        squares: each!(c => {
            f64::from(squares[c].reduce_sum()) + origin[c] * (2.0 * sum[c] + count * origin[c])
        }),
    }
}
