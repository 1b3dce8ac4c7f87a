//! Data of 8 to 14 bits in 16-bit samples. An image keeps its own range, whatever the target's was.

use crate::affine::Affine;
use crate::levels::Clamp;
use crate::linalg::{self, Vec3};
use crate::pixels::Pipeline;

pub const TWELVE_BITS: f64 = 4095.0 / 65535.0;
const FULL_SCALES: [f64; 4] = [255.0 / 65535.0, 1023.0 / 65535.0, TWELVE_BITS, 16383.0 / 65535.0];
/// Flat-field correction and sharpening push values up to this factor past full scale.
const OVERSHOOT: f64 = 1.1;

/// The full scale of the least depth that holds `brightest`. Both are fractions of 16 bits.
pub fn full_scale(brightest: f64) -> f64 {
    FULL_SCALES.into_iter().find(|scale| brightest <= OVERSHOOT * scale).unwrap_or(1.0)
}

/// The full scale of the data that a white point belongs to.
pub fn full_scale_of([red, green, blue]: Vec3) -> f64 {
    full_scale(red.max(green).max(blue))
}

/// `white` as a share of the range that its data use.
pub fn stretched(white: Vec3) -> Vec3 {
    linalg::scale(white, full_scale_of(white).recip())
}

/// The pass that `build` makes of the [`stretched`] white points of a source and a target, for
/// data in the source's range.
pub fn in_range(whites: [Vec3; 2], build: impl FnOnce([Vec3; 2]) -> Pipeline) -> Pipeline {
    let (scale, pass) = (full_scale_of(whites[0]), build(whites.map(stretched)));
    if scale >= 1.0 || pass.is_copy() {
        return pass;
    }
    let gain = |factor| Affine::linear(linalg::diagonal([factor; 3]));
    Pipeline::identity()
        .then(gain(scale.recip()))
        .chain(&pass)
        .then(Clamp::UNIT)
        .then(gain(scale))
        .for_full_scale(scale)
}
