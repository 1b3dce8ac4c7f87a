//! Sums and tables over columns of numbers, a vector at a time.

use crate::simd::{MAX_LANES, Simd, SimdBase, splat};

/// One number for each pixel, padded to whole vectors.
pub type Column = Vec<f32>;

/// From 0 at `from` to 1 at `to`, with level ends: the soft form of a threshold.
pub fn ramp(value: f64, from: f64, to: f64) -> f64 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// [`ramp`] of each lane.
#[inline(always)]
pub fn ramps<S: Simd>(value: S::f32s, (from, to): (f32, f32)) -> S::f32s {
    let t = ((value - from) * (to - from).recip()).max(0.0).min(1.0);
    t * t * (t * -2.0 + 3.0)
}

/// From 1 at zero to 0 at plus and minus one.
#[inline(always)]
pub fn bell<S: Simd>(value: S::f32s) -> S::f32s {
    let root = (-value * value + 1.0).max(0.0);
    root * root
}

/// The vector of `column` from `at` on.
#[inline(always)]
pub fn load<S: Simd>(simd: S, column: &[f32], at: usize) -> S::f32s {
    S::f32s::from_slice(simd, &column[at..at + S::f32s::LEN])
}

/// The scalar product of each lane's colour with `direction`.
#[inline(always)]
pub fn dot<S: Simd>(colors: [S::f32s; 3], direction: [f64; 3]) -> S::f32s {
    colors[0] * direction[0] as f32
        + colors[1] * direction[1] as f32
        + colors[2] * direction[2] as f32
}

/// `sums!(simd, len, at => [a, b])` sums each expression over `len` pixels and their padding.
macro_rules! sums {
    ($simd:ident, $len:expr, $at:ident => $body:expr) => {
        $crate::estimate::lanes::sum_each(
            $simd,
            $len,
            #[inline(always)]
            |$at| $body,
        )
    };
}
pub(crate) use sums;

/// `columns!(simd, len, at => [a, b])` is a [`Column`] for each expression.
macro_rules! columns {
    ($simd:ident, $len:expr, $at:ident => $body:expr) => {
        $crate::estimate::lanes::store_each(
            $simd,
            $len,
            #[inline(always)]
            |$at| $body,
        )
    };
}
pub(crate) use columns;

#[inline(always)]
pub fn sum_each<S: Simd, const N: usize>(
    simd: S,
    len: usize,
    terms: impl Fn(usize) -> [S::f32s; N],
) -> [f64; N] {
    let (mut totals, mut sums) = ([splat(simd, 0.0); N], [0.0; N]);
    for at in (0..len).step_by(S::f32s::LEN) {
        let terms = terms(at);
        for i in 0..N {
            totals[i] += terms[i];
        }
    }
    for i in 0..N {
        sums[i] = totals[i].reduce_sum().into();
    }
    sums
}

#[inline(always)]
pub fn store_each<S: Simd, const N: usize>(
    _: S,
    len: usize,
    values: impl Fn(usize) -> [S::f32s; N],
) -> [Column; N] {
    let mut columns = std::array::from_fn(|_| vec![0.0; len.next_multiple_of(MAX_LANES)]);
    for at in (0..len).step_by(S::f32s::LEN) {
        let values = values(at);
        for i in 0..N {
            values[i].store_slice(&mut columns[i][at..at + S::f32s::LEN]);
        }
    }
    columns
}
