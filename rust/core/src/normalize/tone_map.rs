//! The colour map of the default normalizer and of Stain Mix-up, as numbers that can be blended.

use std::array::from_fn;

use crate::Profile;
use crate::maps::affine::Affine;
use crate::maps::recolor::{self, TOE_REACH};
use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::pixels::Pipeline;
use crate::simd::each;

/// The points of a path.
pub const KNOTS: usize = 5;

/// `od * matrix + path(od . reading)`. The matrix sets the overall gain and turns hues; the path
/// leads each tone to its goal, and is constant beyond its ends, so that no colour moves far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToneMap {
    /// The white points before and after.
    pub whites: [Vec3; 2],
    /// The slope that densities as small as the noise of glass are given first.
    pub toe: f64,
    pub matrix: Mat3,
    pub reading: Vec3,
    /// Ascending values of the reading.
    pub knots: [f64; KNOTS],
    /// What is added at each.
    pub shifts: [Vec3; KNOTS],
}

impl ToneMap {
    /// The density after the toe.
    pub fn eased(&self, density: Vec3) -> Vec3 {
        density.map(|value| value - (1.0 - self.toe) * value.min(TOE_REACH))
    }

    /// The density that `density` becomes.
    pub fn at(&self, density: Vec3) -> Vec3 {
        let density = self.eased(density);
        let reading = linalg::dot(density, self.reading);
        (1..KNOTS).fold(
            linalg::add(linalg::times(density, &self.matrix), self.shifts[0]),
            |sum, k| {
                let share =
                    (reading - self.knots[k - 1]) / (self.knots[k] - self.knots[k - 1]).max(1e-9);
                let step = linalg::sub(self.shifts[k], self.shifts[k - 1]);
                linalg::add(sum, linalg::scale(step, share.clamp(0.0, 1.0)))
            },
        )
    }

    /// The map `weight` of the way to `other`, which has the same reading and knots.
    pub fn towards(&self, other: &Self, weight: f64) -> Self {
        if weight >= 1.0 {
            return *other;
        }
        Self {
            whites: [self.whites[0], linalg::lerp(self.whites[1], other.whites[1], weight)],
            // Its inverse is the gain that it undoes.
            toe: (self.toe.recip() + weight * (other.toe.recip() - self.toe.recip())).recip(),
            matrix: each!(row => linalg::lerp(self.matrix[row], other.matrix[row], weight)),
            shifts: from_fn(|k| linalg::lerp(self.shifts[k], other.shifts[k], weight)),
            ..*self
        }
    }

    /// The map that goes `weight` of this one's way.
    pub fn scaled(&self, weight: f64) -> Self {
        let whites = [self.whites[0]; 2];
        Self { whites, toe: 1.0, matrix: IDENTITY, shifts: [[0.0; 3]; KNOTS], ..*self }
            .towards(self, weight)
    }

    /// The linear map `first`, and then this one.
    pub fn after(&self, first: &Mat3) -> Self {
        let reading = first.map(|row| linalg::dot(row, self.reading));
        Self { matrix: linalg::product(first, &self.matrix), reading, ..*self }
    }

    /// This map, changed so that each pixel keeps its amount of the chromogens of `standard`, as
    /// whoever measures with those vectors finds it.
    pub fn keeping_chromogens(mut self, standard: &Profile) -> Self {
        self.toe = 1.0;
        self.matrix = keep_chromogens(self.matrix, standard);
        for (reader, vector) in chromogens(standard) {
            for shift in &mut self.shifts {
                *shift = linalg::sub(*shift, linalg::scale(vector, linalg::dot(*shift, reader)));
            }
        }
        self
    }

    /// The pass over pixels.
    pub fn pipeline(&self) -> Pipeline {
        let Self { whites: [from, to], toe, matrix, reading, knots, shifts } = *self;
        if toe >= 1.0 && shifts == [[0.0; 3]; KNOTS] {
            return recolor::affine(from, &Affine::linear(matrix), to).keeping_padding();
        }
        recolor::along_path(from, toe, matrix, reading, knots, shifts, to).keeping_padding()
    }
}

/// `matrix`, changed so that it keeps the amounts of the chromogens of `standard`.
pub fn keep_chromogens(mut matrix: Mat3, standard: &Profile) -> Mat3 {
    for (reader, vector) in chromogens(standard) {
        for (row, reading) in matrix.iter_mut().zip(reader) {
            *row = linalg::sub(*row, linalg::scale(vector, linalg::dot(*row, reader) - reading));
        }
    }
    matrix
}

/// For each chromogen of `standard`, the direction that reads its amount, and its vector.
pub fn chromogens(standard: &Profile) -> impl Iterator<Item = (Vec3, Vec3)> {
    let readers = linalg::transpose(&standard.vectors.pseudo_inverse());
    let stains = (0..3).filter(|&stain| standard.is_chromogen(stain));
    stains.map(move |stain| (readers[stain], standard.vectors.matrix()[stain]))
}
