//! Order statistics, with a shortcut for the tails that stain estimates ask about.

use crate::simd::{MAX_LANES, Simd, SimdBase, SimdMask, vectorized};

/// The `q`th percentile, interpolated as NumPy does by default; zero without values.
pub fn percentile(values: &[f32], q: f64) -> f64 {
    interpolated(values, q / 100.0 * values.len().saturating_sub(1) as f64, f64::from)
}

/// The value of the increasing function `value_of` at a fractional `rank`; zero without values.
pub(super) fn interpolated(values: &[f32], rank: f64, value_of: impl Fn(f32) -> f64) -> f64 {
    let [low, high] = ranked(values, rank as usize).map(value_of);
    low + (high - low) * rank.fract()
}

/// The values that sorting would put at `rank` and just after it, where ranks past the end mean
/// the last; zeros without values. All must be finite.
pub fn ranked(values: &[f32], rank: usize) -> [f32; 2] {
    let Some(last) = values.len().checked_sub(1) else {
        return [0.0; 2];
    };
    let (rank, next) = (rank.min(last), rank.saturating_add(1).min(last));
    // The low tail is the high tail of the negated values.
    let (sign, inner, outer) = if rank < last / 2 {
        (-1.0, next + 1, rank + 1)
    } else {
        (1.0, last + 1 - rank, last + 1 - next)
    };
    let mut top = vectorized!(simd => top_candidates(simd, values, sign, inner));
    let inner_value = nth_largest(&mut top, inner);
    let start = top.len() - inner;
    let outer_value = nth_largest(&mut top[start..], outer);
    if sign > 0.0 { [inner_value, outer_value] } else { [-outer_value, -inner_value] }
}

/// Leaves the `n` largest values at the end, and returns the least of them.
fn nth_largest(values: &mut [f32], n: usize) -> f32 {
    *values.select_nth_unstable_by(values.len() - n, f32::total_cmp).1
}

/// Some of `sign * values`, among them the `count` largest.
#[inline(always)]
fn top_candidates<S: Simd>(simd: S, values: &[f32], sign: f32, count: usize) -> Vec<f32> {
    let (lanes, groups) = (S::f32s::LEN, (2 * count).next_multiple_of(MAX_LANES));
    if values.len() < 4 * groups {
        return values.iter().map(|value| sign * value).collect();
    }
    // At least `count` values reach the `count`th largest of the groups' maxima, and few more do.
    let mut maxima = vec![f32::MIN; groups];
    for row in values.chunks_exact(groups) {
        for (best, value) in maxima.chunks_exact_mut(lanes).zip(row.chunks_exact(lanes)) {
            let value = S::f32s::from_slice(simd, value) * sign;
            value.max(S::f32s::from_slice(simd, best)).store_slice(best);
        }
    }
    let bound = nth_largest(&mut maxima, count);

    let mut top = maxima;
    top.clear();
    let vectors = values.chunks_exact(lanes);
    top.extend(vectors.remainder().iter().map(|value| sign * value));
    for vector in vectors {
        let mut hits = (S::f32s::from_slice(simd, vector) * sign).simd_ge(bound).to_bitmask();
        while hits != 0 {
            top.push(sign * vector[hits.trailing_zeros() as usize]);
            hits &= hits - 1;
        }
    }
    top
}
