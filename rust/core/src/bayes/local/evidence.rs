//! The noise and the prior, measured on the hues' deviations from their colour lines.
//!
//! One or two stains cannot make the weakest hue, so all of its deviation is noise. Compression
//! spreads that noise over many pixels, which then count as one observation: as many as the noise
//! exceeds its power in the finest detail. Three stains leave no such hue, so only that power is
//! taken for noise. What a hue deviates by beyond the noise is its prior's variance.

use super::{Hues, Smoother};
use crate::bayes::Fit;
use crate::bayes::updates::LEAST_NOISE;
use crate::simd::{Fallback, Simd, SimdBase, SimdFloat, each, splat};

/// The most pixels that count as one observation. A window cannot show more.
const MOST_AREA: f32 = 100.0;

/// Sums over the pixels that were smoothed. Those of several images add up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evidence {
    /// How many they are.
    pub pixels: f64,
    /// Each hue's squared deviation.
    pub squares: Hues<f64>,
    /// The square of the weakest hue's finest detail, scaled so that white noise has as much.
    pub finest: f64,
}

impl Evidence {
    /// The evidence of both.
    pub fn merge(self, other: Self) -> Self {
        Self {
            pixels: self.pixels + other.pixels,
            squares: [0, 1].map(|hue| self.squares[hue] + other.squares[hue]),
            finest: self.finest + other.finest,
        }
    }
}

/// The variances that the sums of an [`Evidence`] imply, times its number of pixels.
pub struct Variances<S: Simd> {
    noise: S::f32s,
    /// The noise over this is its correlation area.
    finest: S::f32s,
}

impl<S: Simd> Variances<S> {
    /// From the sums over so many `pixels`.
    #[inline(always)]
    pub fn new(stains: usize, pixels: f32, weakest: S::f32s, finest: S::f32s) -> Self {
        let least = pixels * LEAST_NOISE as f32;
        let weakest = weakest + least;
        let finest = (finest + least).max(weakest * MOST_AREA.recip()).min(weakest);
        Self { noise: if stains < 3 { weakest } else { finest }, finest }
    }

    #[inline(always)]
    fn prior(&self, squares: S::f32s) -> S::f32s {
        (squares - self.noise).max(0.0)
    }

    /// The share of a deviation that the posterior mean gives up, given its hue's `squares`.
    #[inline(always)]
    pub fn shrinkage(&self, squares: S::f32s) -> S::f32s {
        let square = self.noise * self.noise;
        square / self.prior(squares).mul_add(self.finest, square)
    }
}

impl Smoother {
    /// The model's parameters, as they are if all pixels of the `evidence` are one window.
    pub fn fit(&self, evidence: &Evidence) -> Fit {
        let simd = Fallback::new();
        let mean = |sum: f64| splat(simd, (sum / evidence.pixels.max(1.0)) as f32);
        let (squares, finest) = (evidence.squares.map(mean), mean(evidence.finest));
        let variances = Variances::<Fallback>::new(self.vectors.count(), 1.0, squares[1], finest);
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
            correlation_area: noise / f64::from(variances.finest[0]),
            alpha: each!(s => of_stain(s, [0.0, priors[0], priors[1]]).recip()),
            gamma: [f64::INFINITY; 3],
            history: vec![0.0],
            converged: true,
        }
    }
}
