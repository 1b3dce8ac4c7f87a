//! The noise and the prior, measured on the hues' deviations from their colour lines.
//!
//! One or two stains cannot make the weakest hue, so all of its deviation is noise. Compression
//! spreads that noise over many pixels, which then count as one observation. Three stains leave no
//! such hue: only what neighbours do not share is taken for noise then, and it counts as white.
//! What a hue deviates by beyond the noise is its prior's variance.

use super::{Hues, Smoother};
use crate::bayes::Fit;
use crate::bayes::updates::LEAST_NOISE;
use crate::simd::{Fallback, Simd, SimdBase, SimdFloat, each, splat};

/// The highest correlation of neighbours that a window can show.
const MOST_CORRELATION: f32 = 0.9;

/// Sums over the pixels that were smoothed. Those of several images add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// How many they are.
    pub pixels: f64,
    /// Each hue's squared deviation.
    pub squares: Hues<f64>,
    /// The weakest hue's deviation, times its excess over the mean of its four neighbours.
    pub unshared: f64,
}

impl Evidence {
    /// The evidence of both.
    pub fn merge(self, other: Self) -> Self {
        Self {
            pixels: self.pixels + other.pixels,
            squares: [0, 1].map(|hue| self.squares[hue] + other.squares[hue]),
            unshared: self.unshared + other.unshared,
        }
    }
}

/// The variances that the sums of an [`Evidence`] imply, times its number of pixels.
pub struct Variances<S: Simd> {
    noise: S::f32s,
    /// The root of the correlation area, as a numerator and a denominator.
    length: (S::f32s, S::f32s),
}

impl<S: Simd> Variances<S> {
    /// From the sums over so many `pixels`.
    #[inline(always)]
    pub fn new(stains: usize, pixels: f32, weakest: S::f32s, unshared: S::f32s) -> Self {
        let least = pixels * LEAST_NOISE as f32;
        let weakest = weakest + least;
        let unshared = (unshared + least).max(weakest * (1.0 - MOST_CORRELATION)).min(weakest);
        let noise = if stains < 3 { weakest } else { unshared };
        // With a correlation `r` that decays exponentially, the length is `(1 + r) / (1 - r)`.
        Self { noise, length: (noise.mul_add(2.0, -unshared), unshared) }
    }

    #[inline(always)]
    fn prior(&self, squares: S::f32s) -> S::f32s {
        (squares - self.noise).max(0.0)
    }

    /// The share of a deviation that the posterior mean gives up, given its hue's `squares`.
    #[inline(always)]
    pub fn shrinkage(&self, squares: S::f32s) -> S::f32s {
        let (above, below) = self.length;
        let noise = self.noise * above * above;
        noise / self.prior(squares).mul_add(below * below, noise)
    }
}

impl Smoother {
    /// The model's parameters, as they are if all pixels of the `evidence` are one window.
    pub fn fit(&self, evidence: &Evidence) -> Fit {
        let simd = Fallback::new();
        let mean = |sum: f64| splat(simd, (sum / evidence.pixels.max(1.0)) as f32);
        let (squares, unshared) = (evidence.squares.map(mean), mean(evidence.unshared));
        let variances = Variances::<Fallback>::new(self.vectors.count(), 1.0, squares[1], unshared);
        let noise = f64::from(variances.noise[0]);
        let priors = squares.map(|squares| f64::from(variances.prior(squares)[0]));
        let doubts =
            [0, 1].map(|hue| priors[hue] * f64::from(variances.shrinkage(squares[hue])[0]));
        let total_noise = noise * self.split.iter().map(|row| row[0] * row[0]).sum::<f64>();
        let of_stain = |stain: usize, variances: [f64; 3]| -> f64 {
            (0..3).map(|axis| variances[axis] * self.unmix[axis][stain].powi(2)).sum()
        };
        Fit {
            vectors: self.vectors,
            vector_variance: [0.0; 3],
            concentration_variance: each!(s => of_stain(s, [total_noise, doubts[0], doubts[1]])),
            beta: noise.recip(),
            correlation_area: f64::from(variances.length.0[0] / variances.length.1[0]).powi(2),
            alpha: each!(s => of_stain(s, [0.0, priors[0], priors[1]]).recip()),
            gamma: [f64::INFINITY; 3],
            history: vec![0.0],
            converged: true,
        }
    }
}
