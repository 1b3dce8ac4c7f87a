//! Affine maps of three channels: the "small matrix" that most methods come down to.

use serde::{Deserialize, Serialize};

use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::pixels::PixelFn;
use crate::simd::{Lanes3, Precision, Simd, SimdFloat, each, splat};

/// `x * matrix + offset`, for a row `x`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Affine {
    /// Row `i` is what one unit of input channel `i` adds to the output.
    pub matrix: Mat3,
    /// The output for an input of zeros.
    pub offset: Vec3,
}

impl Affine {
    /// The map that changes nothing.
    pub const IDENTITY: Self = Self::linear(IDENTITY);

    /// `x * matrix`.
    pub const fn linear(matrix: Mat3) -> Self {
        Self { matrix, offset: [0.0; 3] }
    }

    /// A gain and an offset for each channel.
    pub fn per_channel(gain: Vec3, offset: Vec3) -> Self {
        Self { matrix: linalg::diagonal(gain), offset }
    }

    /// This map, followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        Self { matrix: linalg::product(&self.matrix, &next.matrix), offset: next.at(self.offset) }
    }

    /// The value of the map at `x`.
    pub fn at(&self, x: Vec3) -> Vec3 {
        linalg::add(linalg::times(x, &self.matrix), self.offset)
    }

    /// Whether the map changes nothing, to well within single precision.
    pub fn is_identity(&self) -> bool {
        let change = (0..3).map(|row| linalg::sub(self.matrix[row], IDENTITY[row]));
        change.chain([self.offset]).flatten().all(|value| value.abs() < 1e-9)
    }

    /// Whether no channel adds to another.
    pub fn is_per_channel(&self) -> bool {
        (0..3).all(|row| (0..3).all(|column| row == column || self.matrix[row][column] == 0.0))
    }

    /// The quicker form of a map that [`is_per_channel`](Self::is_per_channel).
    pub(crate) fn diagonal(&self) -> Diagonal {
        Diagonal(each!(c => [self.matrix[c][c] as f32, self.offset[c] as f32]))
    }
}

/// A gain and an offset for each channel.
#[derive(Clone, Copy)]
pub(crate) struct Diagonal(pub [[f32; 2]; 3]);

impl PixelFn for Diagonal {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(c => x[c].mul_add(self.0[c][0], self.0[c][1]))
    }
}

impl PixelFn for Affine {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(column => {
            let mut sum = splat(simd, self.offset[column] as f32);
            for row in 0..3 {
                sum = x[row].mul_add(self.matrix[row][column] as f32, sum);
            }
            sum
        })
    }
}
