//! Keeps a map from making colours that neither source nor target has.
//!
//! Only the source's outermost colours can be carried outside, so they stand for all its pixels.

use std::array::from_fn;
use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use super::tone_map::ToneMap;
use crate::estimate::{EXTREMES, Palette};
use crate::maps::density::Exp2;
use crate::maps::lab;
use crate::math::linalg::Vec3;
use crate::pixels::{Block, Pipeline, Stage};
use crate::simd::{MAX_LANES, Precision, Select, Simd, SimdBase, splat, vectorized};

/// How far outside a colour may land, in CIELAB units: about what the eye just sees in tissue.
const MARGIN: f32 = 4.5;
const DIRECTIONS: usize = 12;

static TO_LAB: LazyLock<Pipeline> = LazyLock::new(lab::of_image);
static AXES: LazyLock<[(f32, f32); DIRECTIONS]> =
    LazyLock::new(|| from_fn(|i| (i as f32 * std::f32::consts::TAU / DIRECTIONS as f32).sin_cos()));

/// The a* and the b* of the extremes; the last one also fills the rest of a vector.
type Hues = [[f32; MAX_LANES]; 2];

/// Holds the `bold` map to the colours of `source`, and of a `target` on its white. It first gives
/// way to the `narrow` map, which matches the same tones. Returns the result, and the share of it
/// that is safe.
pub fn confine(
    bold: &ToneMap,
    narrow: &ToneMap,
    source: &Palette,
    target: (&Palette, Vec3),
) -> (ToneMap, f64) {
    let [from, to] = bold.whites;
    let [own, wanted, old_white, new_white, narrowly, boldly] = hues([
        (&source.extremes, from),
        (&target.0.extremes, target.1),
        (&[[0.0; 3]; EXTREMES], from),
        (&[[0.0; 3]; EXTREMES], to),
        (&source.extremes.map(|density| narrow.at(density)), to),
        (&source.extremes.map(|density| bold.at(density)), to),
    ]);
    let (width, share) = vectorized!(simd => {
        let limits = limits(simd, &[own, wanted, old_white, new_white]);
        let width = room(simd, &narrowly, &boldly, &limits);
        let between = |axis: usize, e: usize| narrowly[axis][e] + width * (boldly[axis][e] - narrowly[axis][e]);
        (width, room(simd, &own, &from_fn(|axis| from_fn(|e| between(axis, e))), &limits))
    });
    (narrow.towards(bold, width.into()), share.into())
}

/// Those of sets of densities, each against its white.
fn hues<const N: usize>(sets: [(&[Vec3; EXTREMES], Vec3); N]) -> [Hues; N] {
    let mut block = Block::new(Precision::Float);
    block.len = N * MAX_LANES;
    for (c, plane) in block.planes[..3].iter_mut().enumerate() {
        for (run, (densities, _)) in plane.as_chunks_mut::<MAX_LANES>().0.iter_mut().zip(sets) {
            *run = from_fn(|e| (-LOG2_E * densities[e.min(EXTREMES - 1)][c]) as f32);
        }
    }
    Exp2.apply(&mut block);
    for (c, plane) in block.planes[..3].iter_mut().enumerate() {
        for (run, (_, white)) in plane.as_chunks_mut::<MAX_LANES>().0.iter_mut().zip(sets) {
            // Lab takes light beyond full scale for full scale.
            *run = run.map(|light| light * white[c] as f32);
        }
    }
    block.precision = Precision::Byte;
    TO_LAB.apply(&mut block);
    from_fn(|set| from_fn(|axis| block.planes[1 + axis].as_chunks().0[set]))
}

/// How far one vector of `hues`, from number `at` on, reaches along `axis`.
#[inline(always)]
fn reach<S: Simd>(simd: S, [a, b]: &Hues, at: usize, (sin, cos): (f32, f32)) -> S::f32s {
    let lanes = at..at + S::f32s::LEN;
    S::f32s::from_slice(simd, &a[lanes.clone()]) * cos + S::f32s::from_slice(simd, &b[lanes]) * sin
}

/// How far a colour may reach in each direction, given the `known` ones.
#[inline(always)]
fn limits<S: Simd>(simd: S, known: &[Hues]) -> [f32; DIRECTIONS] {
    let mut limits = [0.0; DIRECTIONS];
    for (limit, &axis) in limits.iter_mut().zip(&*AXES) {
        let mut most = splat(simd, f32::MIN);
        for hues in known {
            for at in (0..MAX_LANES).step_by(S::f32s::LEN) {
                most = most.max(reach(simd, hues, at, axis));
            }
        }
        *limit = most.reduce_max() + MARGIN;
    }
    limits
}

/// The share of the way from `safe` to `bold` before a colour goes (further) past the `limits`.
#[inline(always)]
fn room<S: Simd>(simd: S, safe: &Hues, bold: &Hues, limits: &[f32; DIRECTIONS]) -> f32 {
    let mut share = splat(simd, 1.0);
    for (&limit, &axis) in limits.iter().zip(&*AXES) {
        for at in (0..MAX_LANES).step_by(S::f32s::LEN) {
            let (safe, bold) = (reach(simd, safe, at, axis), reach(simd, bold, at, axis));
            let allowed = safe.max(limit);
            share = bold
                .simd_gt(allowed + 1e-3)
                .select(share.min((allowed - safe) / (bold - safe)), share);
        }
    }
    share.reduce_min()
}
