//! Jitter of hue, saturation and value.

use serde::{Deserialize, Serialize};

use crate::pixels::{Pipeline, PixelFn};
use crate::simd::{Lanes3, Precision, Select, Simd, SimdBase, SimdFloat, each};

/// The pass that turns the hue by `turn` of a full circle, and scales saturation and value.
pub fn hsv_jitter(turn: f64, saturation: f64, value: f64) -> Pipeline {
    let pipeline = Pipeline::identity();
    if (turn, saturation, value) == (0.0, 1.0, 1.0) {
        return pipeline;
    }
    pipeline.then(Hsv { turn: turn as f32, saturation: saturation as f32, value: value as f32 })
}

/// Turns the hue by `turn` of a full circle, and scales saturation and value up to at most 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hsv {
    turn: f32,
    saturation: f32,
    value: f32,
}

impl PixelFn for Hsv {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, [r, g, b]: Lanes3<S>, _: Precision) -> Lanes3<S> {
        const TINY: f32 = 1e-12;
        let value = r.max(g).max(b);
        let chroma = value - r.min(g).min(b);
        // The hue in sixths of a turn, times the chroma.
        let sector =
            g.simd_eq(value).select(chroma.mul_add(2.0, b - r), chroma.mul_add(4.0, r - g));
        let sector = r.simd_eq(value).select(g - b, sector);
        let hue = sector / chroma.mul_add(6.0, TINY);

        let saturation = (chroma * self.saturation / (value + TINY)).min(1.0);
        let value = (value * self.value).min(1.0);
        let chroma = value * saturation;
        // A channel is full within a sixth of a turn of its own hue, and least beyond a third.
        each!(c => {
            let offset = hue + (self.turn - c as f32 / 3.0);
            let distance = (offset - offset.round_ties_even()).abs();
            distance.mul_add(-6.0, 1.0).min(0.0).max(-1.0).mul_add(chroma, value)
        })
    }
}
