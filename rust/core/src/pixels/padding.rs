//! Keeps black padding black where a pass makes dense stain paler.

use ndarray::{Array2, ArrayView3, ArrayViewMut3, Axis, Zip};
use serde::{Deserialize, Serialize};

use super::strip::{self, Runs};
use super::{BLOCK, Block, Operation, Sample};
use crate::simd::{Select, Simd, SimdBase, SimdMask, each, splat, vectorized};

/// Padding is below this share of full scale in every channel, which leaves room for noise.
pub(super) const PADDING_LEVEL: f32 = 0.05;

/// Zeroes the pixels that came into the pipeline with all three channels below `level`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeepBlack {
    /// A fraction of the sample type's full scale.
    pub level: f32,
}

impl KeepBlack {
    /// `brightest` is that of the block as it came in, if it had any padding.
    pub(super) fn apply(self, block: &mut Block, brightest: Option<&Brightest>) {
        if let Some(brightest) = brightest {
            vectorized!(simd => self.blacken(simd, block, brightest));
        }
    }

    #[inline(always)]
    fn blacken<S: Simd>(self, simd: S, block: &mut Block, brightest: &Brightest) {
        let (len, lanes) = (block.padded_len(), S::f32s::LEN);
        for plane in &mut block.planes[..3] {
            let runs = plane[..len].chunks_exact_mut(lanes).zip(brightest.0.chunks_exact(lanes));
            for (run, brightest) in runs {
                let is_black = S::f32s::from_slice(simd, brightest).simd_lt(self.level);
                is_black.select(splat(simd, 0.0), S::f32s::from_slice(simd, run)).store_slice(run);
            }
        }
    }
}

/// The brightest channel of each pixel of a block.
#[repr(align(64))]
pub(super) struct Brightest([f32; BLOCK]);

impl Brightest {
    /// That of `block`, if it has pixels that one of `operations` keeps black.
    #[inline(always)]
    pub fn of_padded(operations: &[Operation], block: &Block) -> Option<Box<Self>> {
        let levels = operations.iter().filter_map(|operation| match operation {
            Operation::KeepBlack(padding) => Some(padding.level),
            _ => None,
        });
        let level = levels.reduce(f32::max)?;
        vectorized!(simd => Self::if_below(simd, block, level))
    }

    #[inline(always)]
    fn if_below<S: Simd>(simd: S, block: &Block, level: f32) -> Option<Box<Self>> {
        let lanes = S::f32s::LEN;
        let mut any = splat(simd, 1.0).simd_lt(0.0);
        for index in 0..block.padded_len() / lanes {
            let [r, g, b] = block.load(simd, index);
            any |= r.max(g).max(b).simd_lt(level);
        }
        if !any.any_true() {
            return None;
        }
        let mut brightest = Box::new(Self([0.0; BLOCK]));
        for (index, run) in brightest.0.chunks_exact_mut(lanes).enumerate() {
            let [r, g, b] = block.load(simd, index);
            r.max(g).max(b).store_slice(run);
        }
        Some(brightest)
    }
}

/// Where all three channels of `strip` are below `limit`, if that is anywhere.
#[allow(clippy::needless_bitwise_bool, reason = "branches would keep the loop from vectorising")]
pub(super) fn find<T: Sample>(strip: ArrayView3<'_, T>, limit: f32) -> Option<Array2<bool>> {
    let limit = T::from_fraction(limit);
    let is_black = |r: T, g: T, b: T| (r < limit) & (g < limit) & (b < limit);
    // Testing any three samples in a row needs no shuffles, and seldom raises a false alarm.
    let is_suspect = strip::reading(strip, |reader| {
        let [a, b, c] = match reader.runs {
            Runs::Interleaved(samples) => each!(c => &samples[c..]),
            Runs::Planar(planes) => each!(c => planes[c]),
        };
        vectorized!(_simd => {
            let mut any = 0;
            for ((&a, &b), &c) in a.iter().zip(b).zip(c) {
                any |= u8::from(is_black(a, b, c));
            }
            any != 0
        })
    });
    let [r, g, b] = each!(c => strip.index_axis(Axis(2), c));
    is_suspect.then(|| Zip::from(r).and(g).and(b).map_collect(|&r, &g, &b| is_black(r, g, b)))
}

/// Zeroes the colours of `strip` where it `is_padding`.
pub(super) fn blacken<T: Sample>(mut strip: ArrayViewMut3<'_, T>, is_padding: &Array2<bool>) {
    for plane in strip.axis_iter_mut(Axis(2)).take(3) {
        Zip::from(plane).and(is_padding).for_each(|value, &is_padding| {
            *value = if is_padding { T::default() } else { *value };
        });
    }
}
