//! Keeps a map from making colours that neither source nor target has.
//!
//! Only the source's outermost colours can be carried outside, so they stand for all its pixels.

use std::array::from_fn;
use std::sync::LazyLock;

use super::tone_map::ToneMap;
use crate::estimate::{EXTREMES, Palette};
use crate::maps::lab;
use crate::math::linalg::Vec3;
use crate::pixels::{Block, Pipeline};
use crate::simd::Precision;

/// How far outside a colour may land, in CIELAB units: about what the eye just sees in tissue.
const MARGIN: f32 = 4.5;
const DIRECTIONS: usize = 12;

static TO_LAB: LazyLock<Pipeline> = LazyLock::new(lab::measure);
static AXES: LazyLock<[(f32, f32); DIRECTIONS]> =
    LazyLock::new(|| from_fn(|i| (i as f32 * std::f32::consts::TAU / DIRECTIONS as f32).sin_cos()));

/// How far each of the extremes reaches in each direction of a* and b*.
type Reach = [[f32; DIRECTIONS]; EXTREMES];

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
    let [own, wanted, whites, narrowly, boldly] = reaches([
        source.extremes.map(|density| color(density, from)),
        target.0.extremes.map(|density| color(density, target.1)),
        from_fn(|i| [from, to][i % 2]),
        source.extremes.map(|density| color(narrow.at(density), to)),
        source.extremes.map(|density| color(bold.at(density), to)),
    ]);
    let known = own.iter().chain(&wanted).chain(&whites);
    let limits = known
        .fold([f32::MIN; DIRECTIONS], |most, reach| from_fn(|d| most[d].max(reach[d] + MARGIN)));

    let width = room(&narrowly, &boldly, &limits);
    let reached =
        from_fn(|e| from_fn(|d| narrowly[e][d] + width * (boldly[e][d] - narrowly[e][d])));
    (narrow.towards(bold, width.into()), room(&own, &reached, &limits).into())
}

fn color(density: Vec3, white: Vec3) -> Vec3 {
    from_fn(|c| (white[c] * f64::from((-density[c] as f32).exp())).min(1.0))
}

fn reaches<const N: usize>(colors: [[Vec3; EXTREMES]; N]) -> [Reach; N] {
    let (mut block, axes) = (Block::new(Precision::Byte), *AXES);
    block.len = N * EXTREMES;
    for (i, color) in colors.as_flattened().iter().enumerate() {
        for c in 0..3 {
            block.planes[c][i] = color[c] as f32;
        }
    }
    TO_LAB.apply(&mut block);
    let [_, a, b, _] = &block.planes;
    from_fn(|n| {
        from_fn(|e| axes.map(|(sin, cos)| cos * a[n * EXTREMES + e] + sin * b[n * EXTREMES + e]))
    })
}

/// The share of the way from `safe` to `bold` before a colour goes (further) past the `limits`.
fn room(safe: &Reach, bold: &Reach, limits: &[f32; DIRECTIONS]) -> f32 {
    let mut share = 1.0_f32;
    for (safe, bold) in safe.iter().zip(bold) {
        for d in (0..DIRECTIONS).filter(|&d| bold[d] > limits[d].max(safe[d]) + 1e-3) {
            share = share.min((limits[d] - safe[d]).max(0.0) / (bold[d] - safe[d]));
        }
    }
    share
}
