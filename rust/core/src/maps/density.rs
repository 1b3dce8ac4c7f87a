//! Beer-Lambert: optical density `od = -ln(intensity / white)`, and the way back.

use std::f64::consts::LOG2_E;

use serde::{Deserialize, Serialize};

use crate::maps::affine::Affine;
use crate::maps::levels::Clamp;
use crate::math::linalg::Vec3;
use crate::pixels::{Pipeline, PixelFn, Values};
use crate::simd::{self, Lanes3, Precision, Simd, SimdBase, each};

/// Intensities count as at least this share of white, so that black has a finite density.
pub const FLOOR: f64 = 1.0 / 255.0;

/// The natural logarithm of intensities, each at least its `floor`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// The least intensity of each channel; positive.
    pub floor: [f32; 3],
}

impl PixelFn for Log {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        each!(c => simd::ln(simd, x[c].max(self.floor[c]), precision))
    }
}

/// Two to the power of each channel, which counts as within ±100.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exp2;

impl PixelFn for Exp2 {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        each!(c => simd::exp2(simd, x[c], precision))
    }
}

/// From intensity to `map` of its density. Sign and white point are folded into the map.
pub fn to_density(white: Vec3, map: &Affine) -> (Log, Affine) {
    let floor = white.map(|white| (white * FLOOR) as f32);
    (Log { floor }, Affine::per_channel([-1.0; 3], white.map(f64::ln)).then(map))
}

/// From values to the intensity whose density is `map` of them.
pub fn from_density(map: &Affine, white: Vec3) -> (Affine, Exp2) {
    (map.then(&Affine::per_channel([-LOG2_E; 3], white.map(f64::log2))), Exp2)
}

/// The pass from an image to `map` of its density: the density itself, or concentrations.
pub fn of_image(white: Vec3, map: &Affine) -> Pipeline {
    let (log, map) = to_density(white, map);
    Pipeline::new(Values::Intensity, Values::Unbounded).then(log).then(map)
}

/// The pass from values, such as concentrations, to the image whose density is `map` of them.
pub fn render(map: &Affine, white: Vec3) -> Pipeline {
    let (exponents, exp2) = from_density(map, white);
    Pipeline::new(Values::Unbounded, Values::Intensity).then(exponents).then(exp2)
}

/// The pass from concentrations to the image of one `stain`, whose density is along `vector`.
///
/// A negative amount is drawn as glass; it would glow in the stain's opposite colour.
pub fn render_stain(stain: usize, vector: Vec3, white: Vec3) -> Pipeline {
    let rows = each!(row => if row == stain { vector } else { [0.0; 3] });
    let positive = Pipeline::new(Values::Unbounded, Values::Unbounded).then(Clamp::POSITIVE);
    positive.chain(&render(&Affine::linear(rows), white))
}
