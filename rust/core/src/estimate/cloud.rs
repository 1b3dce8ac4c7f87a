//! A sample of tissue as weighted points of hue and density.

use super::lanes::{Column, columns, load, ramps, sums};
use super::sample::LEAST_DENSITY;
use super::{Densities, Tissue};
use crate::math::linalg::Vec3;
use crate::simd::{self, Precision, Simd, SimdBase, vectorized};

/// A pixel counts in full from the second of these shares of the tissue's geometric mean on.
/// Paler ones are gaps and edges, whose number says nothing about the staining.
const PALE_SHARES: (f32, f32) = (0.3, 0.55);
/// And from this density on, below which noise decides its hue.
const NOISY_DENSITY: f32 = 0.08;

/// Blood has the hue of eosin, but is denser. It begins where a pixel absorbs this much more green
/// than twice its red, and is not blue.
const BLOOD: f32 = 0.85;

/// A colour whatever its amount: how much bluer than brown, and how much pinker than green it is.
/// Grey is zero, and the hues of all mixtures of two stains lie on the line between theirs.
pub fn hue([r, g, b]: Vec3) -> [f64; 2] {
    [r - b, g - f64::midpoint(r, b)].map(|part| part / (r + g + b).max(1e-3))
}

/// The pixels that [`solve`](super::solve) and [`label`](super::label) work on.
pub struct Cloud<'a> {
    pub densities: &'a Densities,
    /// Each pixel's mean density over the channels.
    pub levels: Column,
    /// Each pixel's [`hue`].
    pub hues: [Column; 2],
    /// From 0 to 1, how far each pixel counts as tissue; zero in the padding.
    pub weights: Column,
}

impl<'a> Cloud<'a> {
    pub fn of(tissue: &'a Tissue) -> Self {
        vectorized!(simd => Self::weigh(simd, &tissue.densities))
    }

    pub fn len(&self) -> usize {
        self.densities.len()
    }

    #[inline(always)]
    fn weigh<S: Simd>(simd: S, densities: &'a Densities) -> Self {
        let [levels, blueness, pinkness] = columns!(simd, densities.len(), at => {
            let [r, g, b] = densities.load(simd, at);
            let total = (r + g + b).max(1e-3);
            let inverse = simd::splat(simd, 1.0) / total;
            [total * (1.0 / 3.0), (r - b) * inverse, (g - (r + b) * 0.5) * inverse]
        });
        let above_noise = (LEAST_DENSITY / 2.0, NOISY_DENSITY);
        let [count, logs] = sums!(simd, densities.len(), at => {
            let level = load(simd, &levels, at);
            let weight = ramps::<S>(level, above_noise);
            [weight, weight * simd::ln(simd, level, Precision::Byte)]
        });
        let typical = (logs / count.max(1e-9)).exp() as f32;
        let pale = (PALE_SHARES.0 * typical, PALE_SHARES.1 * typical);
        let [weights] = columns!(simd, densities.len(), at => {
            let level = load(simd, &levels, at);
            [ramps::<S>(level, above_noise) * ramps::<S>(level, pale)]
        });
        Self { densities, levels, hues: [blueness, pinkness], weights }
    }

    /// `weights`, lowered where a pixel looks like blood.
    pub fn without_blood(&self, weights: &[f32]) -> Column {
        let [lowered] = vectorized!(simd => columns!(simd, self.len(), at => {
            let [r, g, b] = self.densities.load(simd, at);
            let excess = (g - r * 2.0).min((b - r) * 2.5).max(0.0) * BLOOD.recip();
            let square = excess * excess;
            [load(simd, weights, at) / (square * square * square + 1.0)]
        }));
        lowered
    }

    /// The hues of the vector of pixels from `at` on.
    #[inline(always)]
    pub fn hue<S: Simd>(&self, simd: S, at: usize) -> [S::f32s; 2] {
        [load(simd, &self.hues[0], at), load(simd, &self.hues[1], at)]
    }
}
