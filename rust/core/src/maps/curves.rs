//! Rising, piecewise-linear tone curves, one for each channel.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::math::linalg::Vec3;
use crate::pixels::{Block, Stage};
use crate::simd::{Simd, SimdBase, SimdFloat, each, vectorized};

/// For each channel, `offset + slope x + sum(bends[k] min(x, knots[k]))`. That form needs no table
/// look-up, so it vectorises for every sample type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Curves {
    offset: [f32; 3],
    slope: [f32; 3],
    pub(crate) knots: Vec<[f32; 3]>,
    pub(crate) bends: Vec<[f32; 3]>,
}

/// One channel of [`Curves`].
struct Curve<const N: usize> {
    offset: f32,
    slope: f32,
    knots: [f32; N],
    bends: [f32; N],
}

/// The course of one curve, from white down.
#[derive(Clone, Copy, Debug)]
pub struct Course<const N: usize> {
    /// The input and the output that stand for white.
    pub white: (f64, f64),
    /// Inputs and the outputs wanted for them, as growing distances below those.
    pub points: [(f64, f64); N],
    /// The slope past the last point.
    pub last_slope: f64,
}

impl Curves {
    /// The curves that follow `courses` as closely as slopes from `1 / steepest` to `steepest`
    /// allow, so that none erases detail or turns noise into it.
    pub fn new<const N: usize>(courses: [Course<N>; 3], steepest: f64) -> Self {
        let curves = courses.map(|course| Curve::new(&course, steepest));
        Self {
            offset: each!(c => curves[c].offset),
            slope: each!(c => curves[c].slope),
            knots: (0..N).map(|k| each!(c => curves[c].knots[k])).collect(),
            bends: (0..N).map(|k| each!(c => curves[c].bends[k])).collect(),
        }
    }

    /// The curves through `(at, at)` that have this `slope` down to `reach` below, and then 1.
    pub fn with_toe(at: Vec3, reach: f64, slope: f64) -> Self {
        let knots = at.map(|at| at - reach);
        Self {
            offset: [((1.0 - slope) * reach) as f32; 3],
            slope: [slope as f32; 3],
            knots: vec![knots.map(|knot| knot as f32)],
            bends: vec![[(1.0 - slope) as f32; 3]],
        }
    }

    /// Several vectors go through each bend together, so that its numbers are loaded once.
    #[inline(always)]
    fn bend<S: Simd>(&self, simd: S, block: &mut Block) {
        const VECTORS: usize = 4;
        let lanes = S::f32s::LEN;
        let len = block.len.next_multiple_of(VECTORS * lanes);
        for c in 0..3 {
            for run in block.planes[c][..len].chunks_exact_mut(VECTORS * lanes) {
                let mut x = [S::f32s::splat(simd, 0.0); VECTORS];
                let mut y = x;
                for v in 0..VECTORS {
                    x[v] = S::f32s::from_slice(simd, &run[v * lanes..][..lanes]);
                    y[v] = x[v].mul_add(self.slope[c], self.offset[c]);
                }
                for (knot, bend) in self.knots.iter().zip(&self.bends) {
                    for v in 0..VECTORS {
                        y[v] = x[v].min(knot[c]).mul_add(bend[c], y[v]);
                    }
                }
                for v in 0..VECTORS {
                    y[v].store_slice(&mut run[v * lanes..][..lanes]);
                }
            }
        }
    }
}

impl<const N: usize> Curve<N> {
    fn new(course: &Course<N>, steepest: f64) -> Self {
        // Makes the slope 1 between points that coincide on both axes.
        const TINY: f64 = 1e-9;
        let limit = |slope: f64| slope.clamp(1.0 / steepest, steepest);
        let (white, new_white) = course.white;
        let (mut x, mut y) = (0.0, 0.0);
        let segments = course.points.map(|(next_x, next_y)| {
            let run = (next_x - x).max(0.0);
            let slope = limit((next_y - y + TINY) / (run + TINY));
            (x, y) = (x + run, y + slope * run);
            (slope, white - x)
        });
        let slope =
            |k: usize| segments.get(k).map_or(limit(course.last_slope), |segment| segment.0);
        let bends: [f64; N] = from_fn(|k| slope(k + 1) - slope(k));
        let bent_at_white: f64 = (0..N).map(|k| bends[k] * segments[k].1).sum();
        Self {
            offset: (new_white - slope(0) * white - bent_at_white) as f32,
            slope: slope(0) as f32,
            knots: segments.map(|(_, knot)| knot as f32),
            bends: bends.map(|bend| bend as f32),
        }
    }
}

impl Stage for Curves {
    fn apply(&self, block: &mut Block) {
        vectorized!(simd => self.bend(simd, block));
    }
}
