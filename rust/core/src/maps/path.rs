//! An affine map whose offset follows a path: a bend along one direction of colour.

use serde::{Deserialize, Serialize};

use crate::maps::affine::Affine;
use crate::math::linalg::{self, Mat3, Vec3};
use crate::pixels::{Block, PixelFn, Stage};
use crate::simd::{Precision, Simd, SimdBase, SimdFloat, each, vectorized};

/// `x * matrix + offset + sum(steps[k] clamp((x . reading - starts[k]) / widths[k], 0, 1))`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Path {
    matrix: Mat3,
    offset: Vec3,
    pub(crate) reading: Vec3,
    starts: Vec<f64>,
    widths: Vec<f64>,
    steps: Vec<Vec3>,
}

/// A straight part of a [`Path`]: over `width` from `start` of the reading, `step` is added.
#[derive(Clone, Copy)]
pub(crate) struct Leg {
    pub start: f64,
    pub width: f64,
    pub step: Vec3,
}

impl Path {
    /// `x * matrix` plus a shift that is `shifts[k]` where `x . reading` is `knots[k]`, linear in
    /// between and constant outside. There is at least one knot, and they ascend.
    pub fn through(matrix: Mat3, reading: Vec3, knots: &[f64], shifts: &[Vec3]) -> Self {
        // Between knots that coincide, a jump becomes a steep ramp.
        const LEAST_WIDTH: f64 = 1e-3;
        Self {
            matrix,
            offset: shifts[0],
            reading,
            starts: knots[..knots.len() - 1].to_vec(),
            widths: knots.array_windows().map(|[a, b]| (b - a).max(LEAST_WIDTH)).collect(),
            steps: shifts.array_windows().map(|&[a, b]| linalg::sub(b, a)).collect(),
        }
    }

    /// `first`, followed by this map.
    pub fn after(mut self, first: &Affine) -> Self {
        let Affine { matrix, offset } = first.then(&self.affine());
        let lead = linalg::dot(first.offset, self.reading);
        for start in &mut self.starts {
            *start -= lead;
        }
        let reading = first.matrix.map(|row| linalg::dot(row, self.reading));
        Self { matrix, offset, reading, ..self }
    }

    /// This map, followed by `next`.
    pub fn then(mut self, next: &Affine) -> Self {
        let Affine { matrix, offset } = self.affine().then(next);
        for step in &mut self.steps {
            *step = linalg::times(*step, &next.matrix);
        }
        Self { matrix, offset, ..self }
    }

    /// The map before the path's first leg.
    pub(crate) fn affine(&self) -> Affine {
        Affine { matrix: self.matrix, offset: self.offset }
    }

    pub(crate) fn legs(&self) -> impl Iterator<Item = Leg> + Clone {
        let legs = self.starts.iter().zip(&self.widths).zip(&self.steps);
        legs.map(|((&start, &width), &step)| Leg { start, width, step })
    }

    pub(crate) fn is_sound(&self) -> bool {
        [self.widths.len(), self.steps.len()] == [self.starts.len(); 2]
            && self.widths.iter().all(|&width| width >= f32::MIN_POSITIVE.into())
    }

    /// Up to `N` legs share a loop, in which their numbers stay in registers.
    #[inline(always)]
    fn follow<S: Simd, const N: usize>(&self, simd: S, block: &mut Block) {
        let lanes = S::f32s::LEN;
        let (map, reading) = (self.affine(), self.reading.map(|x| x as f32));
        let mut readings = [0.0; crate::pixels::BLOCK];
        let readings = &mut readings[..block.padded_len()];
        for (index, run) in readings.chunks_exact_mut(lanes).enumerate() {
            let x = block.load(simd, index);
            x[2].mul_add(reading[2], x[1].mul_add(reading[1], x[0] * reading[0])).store_slice(run);
            let y = map.at_lanes(simd, x, Precision::Float);
            block.store::<S>(index, y);
        }
        let mut legs = self.legs().peekable();
        while legs.peek().is_some() {
            let (mut lines, mut steps) = ([[0.0; 2]; N], [[0.0; 3]; N]);
            for (k, leg) in legs.by_ref().take(N).enumerate() {
                lines[k] = [leg.width.recip(), -leg.start / leg.width].map(|x| x as f32);
                steps[k] = leg.step.map(|x| x as f32);
            }
            for (index, run) in readings.chunks_exact(lanes).enumerate() {
                let (reading, mut y) = (S::f32s::from_slice(simd, run), block.load(simd, index));
                for k in 0..N {
                    let share = reading.mul_add(lines[k][0], lines[k][1]).max(0.0).min(1.0);
                    y = each!(c => share.mul_add(steps[k][c], y[c]));
                }
                block.store::<S>(index, y);
            }
        }
    }
}

impl Stage for Path {
    fn apply(&self, block: &mut Block) {
        vectorized!(simd => self.follow::<_, 4>(simd, block));
    }
}
