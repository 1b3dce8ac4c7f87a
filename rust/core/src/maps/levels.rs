//! Operations that limit, round or shift values.

use serde::{Deserialize, Serialize};

use crate::pixels::PixelFn;
use crate::simd::{Lanes3, Precision, Select, Simd, SimdBase, SimdFloat, each};

/// Holds each channel between two limits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clamp {
    /// The least result.
    pub low: f32,
    /// The greatest result.
    pub high: f32,
}

impl Clamp {
    /// To the range of intensities.
    pub const UNIT: Self = Self { low: 0.0, high: 1.0 };
    /// To what is not negative.
    pub const POSITIVE: Self = Self { low: 0.0, high: f32::MAX };

    /// These limits, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let [low, high] = [self.low, self.high].map(|limit| limit.max(next.low).min(next.high));
        Self { low, high }
    }
}

impl PixelFn for Clamp {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(c => x[c].max(self.low).min(self.high))
    }
}

/// `floor(x * steps + shift) * step`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    /// How many steps make one unit of the input.
    pub steps: f32,
    /// One half to round to the nearest step, and about zero to round down.
    pub shift: f32,
    /// What one step is in the result.
    pub step: f32,
}

impl Round {
    /// Multiplies by `times`, rounds to the nearest whole number, and divides by `over`.
    pub const fn nearest(times: f32, over: f32) -> Self {
        Self { steps: times, shift: 0.5, step: over.recip() }
    }

    /// Rounds down to a multiple of `1 / steps`, as a cast to integers does.
    pub const fn down(steps: f32) -> Self {
        // The shift keeps single precision from dropping a whole level to the one below.
        Self { steps, shift: 5e-5, step: steps.recip() }
    }
}

impl PixelFn for Round {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        each!(c => x[c].mul_add(self.steps, self.shift).floor() * self.step)
    }
}

/// `x * gain + offset` for the first two channels, except where the third is positive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Masked {
    /// The factor of each of the two.
    pub gain: [f32; 2],
    /// What is then added.
    pub offset: [f32; 2],
}

impl PixelFn for Masked {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, x: Lanes3<S>, _: Precision) -> Lanes3<S> {
        let is_spared = x[2].simd_gt(0.0);
        [
            is_spared.select(x[0], x[0].mul_add(self.gain[0], self.offset[0])),
            is_spared.select(x[1], x[1].mul_add(self.gain[1], self.offset[1])),
            x[2],
        ]
    }
}
