//! CIELAB in the 8-bit levels of OpenCV: lightness times 2.55, and a and b plus 128.
//!
//! Its integer arithmetic rounds at several steps. Reinhard's method multiplies each slip of one
//! level, so the steps are followed here.

use super::passes::{rescale, unbounded};
use crate::maps::affine::Affine;
use crate::maps::lab;
use crate::maps::levels::Round;
use crate::maps::power::{CubeRoot, Linearize};
use crate::math::linalg::{Mat3, Vec3};
use crate::pixels::Pipeline;
use crate::simd::Precision;

/// Steps of linear light, and of X, Y and Z.
pub(super) const LIGHT_STEPS: u16 = 255 * 8;
/// Steps of the weights that make X, Y and Z.
pub(super) const WEIGHT_STEPS: f64 = 4096.0;

/// From the cube roots of X, Y and Z to L, a and b. The slope of L is rounded, from 116 * 2.55.
const OPPONENTS: Affine = Affine {
    matrix: [[0.0, 500.0, 0.0], [296.0, -500.0, 200.0], [0.0, 0.0, -200.0]],
    offset: [-16.0 * 2.55, 128.0, 128.0],
};

/// The pass from an image to `map` of its levels of L, a and b.
pub fn of_image(map: &Affine) -> Pipeline {
    let xyz = Round::nearest(1.0, LIGHT_STEPS.into());
    let xyz = linear_light().then(Affine::linear(weights())).then(xyz);
    // Whole levels need no more, even where they are written as floats.
    xyz.chain(&levels()).then(*map).at_precision(Precision::Byte)
}

/// The pass from values to the image whose levels are `x * gain + offset`, truncated.
pub fn render(gain: Vec3, offset: Vec3) -> Pipeline {
    let units = Affine::per_channel([1.0 / 2.55, 1.0, 1.0], [0.0, -128.0, -128.0]);
    rescale(gain, offset, 255.0).then(Round::down(1.0)).chain(&lab::render(&units))
}

/// From sRGB to whole steps of linear light.
pub(super) fn linear_light() -> Pipeline {
    unbounded().then(Linearize::POWER).then(Round::nearest(LIGHT_STEPS.into(), 1.0))
}

/// From linear light to X, Y and Z.
pub(super) fn weights() -> Mat3 {
    lab::XYZ.map(|row| row.map(|weight| (weight * WEIGHT_STEPS).round() / WEIGHT_STEPS))
}

/// From X, Y and Z to whole levels of L, a and b.
pub(super) fn levels() -> Pipeline {
    unbounded().then(CubeRoot::POWER).then(OPPONENTS).then(Round::nearest(1.0, 1.0))
}
