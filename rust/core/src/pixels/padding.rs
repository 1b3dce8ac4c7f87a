//! Keeps black padding black where a pass makes dense stain paler.

use serde::{Deserialize, Serialize};

use super::{BLOCK, Block, Operation};
use crate::simd::{Select, Simd, SimdBase, SimdMask, splat, vectorized};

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
    /// `brightest` is that of the block as it came in, if it may have had padding.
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
    /// That of `block`, if it may have pixels that one of `operations` keeps black.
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
        // Stains absorb blue least, so it mostly rules out padding by itself.
        let mut any = splat(simd, 1.0).simd_lt(0.0);
        for blue in block.planes[2][..block.padded_len()].chunks_exact(lanes) {
            any |= S::f32s::from_slice(simd, blue).simd_lt(level);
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
