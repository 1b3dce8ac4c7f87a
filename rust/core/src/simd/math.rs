//! Logarithm and exponential on vectors, by minimax polynomials.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

/// How exact the elementary functions must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Errors of 1e-4, a fortieth of a level of 8-bit output.
    Byte,
    /// Errors of 3e-7, close to single precision.
    Float,
}

const MANTISSA_BITS: u32 = 23;

/// Adding this to a small float of either sign rounds it, and leaves the integer in the low bits.
pub const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;

/// `value` in every lane.
#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> S::f32s {
    S::f32s::splat(simd, value)
}

/// `coefficients[0] + coefficients[1] x + ...`
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(simd: S, x: S::f32s, coefficients: [f32; N]) -> S::f32s {
    let mut sum = splat(simd, coefficients[N - 1]);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[power]);
    }
    sum
}

/// With so many lanes, [`pick`] is one instruction.
pub const TABLE_LANES: usize = 16;

/// The entries of `table` at the low bits of `places`.
#[inline(always)]
pub fn pick<S: Simd>(simd: S, table: &[f32; TABLE_LANES], places: S::u32s) -> S::f32s {
    #[cfg(target_arch = "x86_64")]
    if let (Some(wide), TABLE_LANES) = (simd.level().as_avx512(), S::u32s::LEN) {
        use fearless_simd::{f32x16, u32x16};
        let (table, places) =
            (f32x16::from_slice(wide, table), u32x16::from_slice(wide, places.as_slice()));
        // SAFETY: a level's token is the proof that the CPU has its instructions.
        let entries =
            unsafe { std::arch::x86_64::_mm512_permutexvar_ps(places.into(), table.into()) };
        let entries: f32x16<_> = entries.simd_into(wide);
        return S::f32s::from_slice(simd, entries.as_slice());
    }
    S::f32s::from_fn(simd, |lane| table[places[lane] as usize % TABLE_LANES])
}

/// The natural logarithm of positive, normal numbers. At `Float` precision it is exactly 0 at 1.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::f32s, precision: Precision) -> S::f32s {
    const PER_BIT: f32 = LN_2 / (1 << MANTISSA_BITS) as f32;
    const ONE: i32 = 1f32.to_bits() as i32;
    const EXPONENT: i32 = -1 << MANTISSA_BITS;
    let bits: S::i32s = x.bitcast();
    if precision == Precision::Byte {
        // A float's bits are its logarithm, but for a bump that depends on the mantissa alone.
        const BUMP: [f32; 5] =
            [-1.048_637 - 127.0 * LN_2, 2.128_039_4, -1.469_952_7, 0.447_183_3, -0.056_572_38];
        let bump = polynomial(simd, (bits & !EXPONENT | ONE).bitcast(), BUMP);
        return bits.to_float::<S::f32s>().mul_add(PER_BIT, bump);
    }
    // x = 2^exponent (1 + t), with 1 + t between the square roots of 1/2 and 2.
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) & EXPONENT;
    let t = (bits - exponent).bitcast::<S::f32s>() - 1.0;
    let slope = polynomial(
        simd,
        t,
        [
            1.000_003_2,
            -0.500_019_67,
            0.333_032_94,
            -0.248_813_24,
            0.206_047_07,
            -0.189_021_35,
            0.118_275_55,
        ],
    );
    exponent.to_float::<S::f32s>().mul_add(PER_BIT, t * slope)
}

/// Two to the power of `x`, which is limited to ±100 so that the result is always normal.
#[inline(always)]
#[allow(clippy::approx_constant, reason = "a fitted coefficient is close to ln 2")]
pub fn exp2<S: Simd>(simd: S, x: S::f32s, precision: Precision) -> S::f32s {
    let x = x.max(-100.0).min(100.0);
    let rounded = x + ROUNDER;
    let t = x - (rounded - ROUNDER);
    let power = match precision {
        Precision::Byte => polynomial(simd, t, [1.0, 0.693_282_96, 0.242_211_13, 0.055_008_743]),
        Precision::Float => polynomial(
            simd,
            t,
            [1.0, 0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_518, 0.001_326_473_5],
        ),
    };
    (power.bitcast::<S::i32s>() + (rounded.bitcast::<S::i32s>() << MANTISSA_BITS)).bitcast()
}
