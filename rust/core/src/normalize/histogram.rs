//! Histogram matching of each channel, estimated on tissue and holding glass in place.

use crate::maps::curves::{Course, Curves};
use crate::math::linalg::Vec3;
use crate::pixels::Pipeline;
use crate::simd::each;

/// The quantiles that are matched, closer together in the tails where histograms are thin.
pub const LEVELS: [f64; 13] =
    [0.005, 0.03, 0.08, 0.16, 0.26, 0.38, 0.5, 0.62, 0.74, 0.84, 0.92, 0.97, 0.995];
/// Intensities this close to white are glass, and only follow the white point.
const GLASS_MARGIN: f64 = 0.03;
const STEEPEST_CURVE: f64 = 12.0;

/// Red, green and blue intensity at each of [`LEVELS`], from dark to light.
pub type Quantiles = [Vec3; LEVELS.len()];

/// The quantiles of pixels given as planes of density against `white`.
pub fn quantiles(planes: [&[f32]; 3], white: Vec3) -> Quantiles {
    let densities = planes.map(densest_first);
    std::array::from_fn(|level| each!(c => white[c] * (-densities[c][level]).exp()))
}

/// The densities that each of [`LEVELS`] of the pixels exceed.
fn densest_first(plane: &[f32]) -> [f64; LEVELS.len()] {
    // Bins are finer than 8-bit levels, and span all that a white point above 0.6 can give.
    const BINS: usize = 2048;
    const PER_DENSITY: f32 = 336.0;
    const HIGHEST: f32 = 5.55;
    let mut counts = [0u32; BINS];
    for &density in plane {
        counts[(((HIGHEST - density) * PER_DENSITY) as usize).min(BINS - 1)] += 1;
    }
    let (mut bin, mut before) = (0, 0.0);
    LEVELS.map(|level| {
        let rank = level * plane.len() as f64;
        while bin < BINS - 1 && before + f64::from(counts[bin]) < rank {
            before += f64::from(counts[bin]);
            bin += 1;
        }
        let position = bin as f64 + (rank - before) / f64::from(counts[bin].max(1));
        f64::from(HIGHEST) - position / f64::from(PER_DENSITY)
    })
}

/// The pass that gives tissue the target's quantiles, and glass the target's white.
pub fn pipeline(
    (source, source_white): (Quantiles, Vec3),
    (target, target_white): (Quantiles, Vec3),
) -> Pipeline {
    let courses = each!(c => {
        let point = |level: usize| {
            let x = (source_white[c] - source[level][c]).max(GLASS_MARGIN);
            (x, (target_white[c] - target[level][c]).max(GLASS_MARGIN))
        };
        let (x, y) = point(0);
        Course::<{ LEVELS.len() + 1 }> {
            white: (source_white[c], target_white[c]),
            points: std::array::from_fn(|k| match k {
                0 => (GLASS_MARGIN, GLASS_MARGIN),
                _ => point(LEVELS.len() - k),
            }),
            last_slope: (target_white[c] - y).max(0.01) / (source_white[c] - x).max(0.01),
        }
    });
    Pipeline::identity().then(Curves::new(courses, STEEPEST_CURVE))
}
