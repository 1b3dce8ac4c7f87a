//! Power laws with a linear toe: sRGB's gamma, CIELAB's cube root, and their inverses.

use std::f32::consts::LOG2_E;

use serde::{Deserialize, Serialize};

use crate::pixels::{Block, PixelFn, Stage};
use crate::simd::{
    self, Bytes, Lanes3, Precision, ROUNDER, Select, Simd, SimdBase, SimdFloat, SimdInt,
    TABLE_LANES, each, polynomial,
};

/// `outer(inner(min(x, top)) ^ exponent)` above the `knee`, and `toe(x)` elsewhere, for each
/// channel. `inner`, `outer` and `toe` are lines: a gain and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Power {
    knee: f32,
    top: f32,
    toe: [f32; 2],
    inner: [f32; 2],
    exponent: f32,
    outer: [f32; 2],
}

const AS_IT_IS: [f32; 2] = [1.0, 0.0];

impl Power {
    /// Changes `block` by the short cut that is known for this law, if any is.
    pub(crate) fn apply_quickest(&self, block: &mut Block) {
        match *self {
            law if law == Linearize::POWER => Linearize.apply(block),
            law if law == Delinearize::POWER => Delinearize.apply(block),
            law if law == CubeRoot::POWER => CubeRoot.apply(block),
            law if law == Cube::POWER => Cube.apply(block),
            law => law.apply(block),
        }
    }

    /// `curve` above the knee, and the toe elsewhere.
    #[inline(always)]
    fn with_toe<S: Simd>(&self, x: S::f32s, curve: S::f32s) -> S::f32s {
        x.simd_gt(self.knee).select(curve, x.mul_add(self.toe[0], self.toe[1]))
    }
}

impl PixelFn for Power {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(c => {
            let base = x[c].min(self.top).mul_add(self.inner[0], self.inner[1]);
            let exponent = simd::ln(simd, base, Precision::Float) * (self.exponent * LOG2_E);
            let power = simd::exp2(simd, exponent, Precision::Float);
            self.with_toe::<S>(x[c], power.mul_add(self.outer[0], self.outer[1]))
        })
    }
}

/// The table for [`by_octave`] that has `first` from `2^lowest` on, and grows by `ratio`.
const fn octaves(lowest: i32, first: f32, ratio: f32) -> [f32; TABLE_LANES] {
    let (mut table, mut value, mut octave) = ([0.0; TABLE_LANES], first, 0);
    while octave < TABLE_LANES {
        table[((lowest + 127) as usize + octave) % TABLE_LANES] = value;
        (value, octave) = (value * ratio, octave + 1);
    }
    table
}

/// The entry of `table` for the exponent of `x`, and the mantissa of `x` in 1..2.
#[inline(always)]
fn by_octave<S: Simd>(simd: S, x: S::f32s, table: [f32; TABLE_LANES]) -> (S::f32s, S::f32s) {
    let bits: S::u32s = x.bitcast();
    (simd::pick(simd, &table, bits >> 23), (bits & 0x007f_ffff | 1f32.to_bits()).bitcast())
}

/// From sRGB to linear light.
#[derive(Clone, Copy, Debug)]
pub struct Linearize;

impl Linearize {
    /// This function as an operation.
    pub const POWER: Power = Power {
        knee: 0.040_45,
        top: 1.0,
        toe: [1.0 / 12.92, 0.0],
        inner: [1.0 / 1.055, 0.055 / 1.055],
        exponent: 2.4,
        outer: AS_IT_IS,
    };
}

impl PixelFn for Linearize {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        const FIT: [f32; 7] = [
            0.000_868_110_7,
            0.034_634_836,
            0.496_541_3,
            0.779_527_66,
            -0.557_912_5,
            0.340_091_26,
            -0.093_790_87,
        ];
        if precision == Precision::Float {
            return Self::POWER.at_lanes(simd, x, precision);
        }
        if S::f32s::LEN == TABLE_LANES {
            /// The terms of a parabola around each fifteenth, from the constant up.
            const PIECES: [[f32; TABLE_LANES]; 3] = [
                [
                    0.0, 0.001_017, 0.002_22, 0.004_919, 0.009_439, 0.016_037, 0.024_927,
                    0.036_298, 0.050_319, 0.067_144, 0.086_914, 0.109_764, 0.135_816, 0.165_189,
                    0.197_994, 0.225_049,
                ],
                [
                    0.077_399, 0.026_481, 0.002_347, -0.030_086, -0.068_87, -0.112_885, -0.161_4,
                    -0.213_902, -0.270_001, -0.329_396, -0.391_841, -0.457_135, -0.525_106,
                    -0.595_608, -0.668_515, -0.724_86,
                ],
                [
                    0.0, 0.635_122, 0.757_303, 0.855_082, 0.938_417, 1.011_899, 1.078_135,
                    1.138_765, 1.194_901, 1.247_335, 1.296_654, 1.343_308, 1.387_65, 1.429_962,
                    1.470_474, 1.499_811,
                ],
            ];
            return each!(c => {
                let x = x[c].min(1.0);
                let piece = x.max(0.0).mul_add(TABLE_LANES as f32 - 1.0, ROUNDER).bitcast();
                let [constant, slope, bend] = each!(term => simd::pick(simd, &PIECES[term], piece));
                bend.mul_add(x, slope).mul_add(x, constant)
            });
        }
        each!(c => Self::POWER.with_toe::<S>(x[c], polynomial(simd, x[c].min(1.0), FIT)))
    }
}

/// From linear light to sRGB.
#[derive(Clone, Copy, Debug)]
pub struct Delinearize;

impl Delinearize {
    /// This function as an operation.
    pub const POWER: Power = Power {
        knee: 0.003_130_8,
        top: 1.0,
        toe: [12.92, 0.0],
        inner: AS_IT_IS,
        exponent: 1.0 / 2.4,
        outer: [1.055, -0.055],
    };
}

impl PixelFn for Delinearize {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        const FIT_OF_ROOT: [f32; 8] = [
            -0.043_783_136,
            1.623_928_2,
            -2.425_811,
            6.528_394_7,
            -11.812_887,
            12.844_008,
            -7.557_816,
            1.844_036_8,
        ];
        if precision == Precision::Float {
            return Self::POWER.at_lanes(simd, x, precision);
        }
        let Power { knee, top, toe, .. } = Self::POWER;
        // The toe is a tangent, so it lies above the curve.
        if S::f32s::LEN == TABLE_LANES {
            const SCALES: [f32; TABLE_LANES] = octaves(-10, 0.058_743_633, 1.334_839_8);
            const FIT: [f32; 4] = [0.457_815_53, 0.695_530_6, -0.178_060_74, 0.024_788_005];
            return each!(c => {
                let (scale, mantissa) = by_octave(simd, x[c].max(knee).min(top), SCALES);
                polynomial(simd, mantissa, FIT).mul_add(scale, -0.055).min(x[c] * toe[0])
            });
        }
        each!(c => polynomial(simd, x[c].max(knee).min(top).sqrt(), FIT_OF_ROOT).min(x[c] * toe[0]))
    }
}

/// CIELAB's cube root gives way to a line below this result.
const ROOT_KNEE: f32 = 6.0 / 29.0;
const ROOT_TOE: [f32; 2] = [1.0 / (3.0 * ROOT_KNEE * ROOT_KNEE), 4.0 / 29.0];

/// CIELAB's cube root.
#[derive(Clone, Copy, Debug)]
pub struct CubeRoot;

impl CubeRoot {
    /// This function as an operation.
    pub const POWER: Power = Power {
        knee: ROOT_KNEE * ROOT_KNEE * ROOT_KNEE,
        top: 64.0,
        toe: ROOT_TOE,
        inner: AS_IT_IS,
        exponent: 1.0 / 3.0,
        outer: AS_IT_IS,
    };
}

impl PixelFn for CubeRoot {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        if precision == Precision::Float {
            return Self::POWER.at_lanes(simd, x, precision);
        }
        let Power { knee, top, toe, .. } = Self::POWER;
        // The toe is a tangent, so it lies above the root.
        if S::f32s::LEN == TABLE_LANES {
            const SCALES: [f32; TABLE_LANES] = octaves(-9, 0.125, 1.259_921_1);
            const FIT: [f32; 5] =
                [0.506_978_1, 0.718_156_8, -0.300_613_82, 0.086_092_04, -0.010_603_958];
            return each!(c => {
                let (scale, mantissa) = by_octave(simd, x[c].max(knee).min(top), SCALES);
                (polynomial(simd, mantissa, FIT) * scale).min(x[c].mul_add(toe[0], toe[1]))
            });
        }
        each!(c => cube_root(simd, x[c].max(knee).min(top)).min(x[c].mul_add(toe[0], toe[1])))
    }
}

/// `x r^2`, where `r = x^(-1/3)` is guessed from the bits and refined by a fit of
/// `(1 + excess)^(-2/3)`.
#[inline(always)]
fn cube_root<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    const BITS_OF_GUESS_AT_ZERO: f32 = 0x54a2_1d2a as f32;
    let bits: S::f32s = x.bitcast::<S::i32s>().to_float();
    let r: S::f32s = bits.mul_add(-1.0 / 3.0, BITS_OF_GUESS_AT_ZERO).to_int::<S::i32s>().bitcast();
    let guess = x * r * r;
    let excess = guess.mul_sub(r, 1.0);
    guess * polynomial(simd, excess, [0.999_993_74, -0.666_677_5, 0.560_324_25, -0.494_796_3])
}

/// The inverse of [`CubeRoot`].
#[derive(Clone, Copy, Debug)]
pub struct Cube;

impl Cube {
    /// This function as an operation.
    pub const POWER: Power = Power {
        knee: ROOT_KNEE,
        top: f32::MAX,
        toe: [1.0 / ROOT_TOE[0], -ROOT_TOE[1] / ROOT_TOE[0]],
        inner: AS_IT_IS,
        exponent: 3.0,
        outer: AS_IT_IS,
    };
}

impl PixelFn for Cube {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(c => Self::POWER.with_toe::<S>(x[c], x[c] * x[c] * x[c]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_short_cut_follows_its_law() {
        let laws = [
            (Linearize::POWER, 5e-5),
            (Delinearize::POWER, 5e-4),
            (CubeRoot::POWER, 3e-5),
            (Cube::POWER, 3e-6),
        ];
        simd::at_each_level(|level| {
            for (law, tolerance) in laws {
                let [mut quick, mut plain] = [Precision::Byte, Precision::Float].map(|precision| {
                    let mut block = Block::new(precision);
                    block.len = block.planes[0].len();
                    block.planes[0] = std::array::from_fn(|k| (k as f32 / 480.0).powi(3) - 1e-3);
                    block
                });
                law.apply_quickest(&mut quick);
                law.apply(&mut plain);
                for (quick, plain) in quick.planes[0].iter().zip(plain.planes[0]) {
                    assert!((quick - plain).abs() < tolerance, "{level}: {quick} {plain} {law:?}");
                }
            }
        });
    }
}
