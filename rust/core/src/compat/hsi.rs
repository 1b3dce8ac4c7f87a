//! Hue, saturation and intensity.

use std::f32::consts::TAU;

use crate::Result;
use crate::pixels::{Image, Pipeline, PixelFn, Stage};
use crate::runtime::parallel;
use crate::simd::{Lanes3, Precision, Select, Simd, SimdBase, polynomial, splat};

/// Writes those of what `pipeline` makes of each pixel of `image`, row by row.
pub fn convert(pipeline: &Pipeline, image: Image<'_>, out: &mut [[f64; 3]]) -> Result<()> {
    let strip_pixels = (image.strip_rows() * image.dim().1).max(1);
    let tasks = image.strips().zip(out.chunks_mut(strip_pixels));
    parallel::map(tasks, 2 * image.area(), |((_, strip), out)| {
        pipeline.each_block(strip, Precision::Float, &mut |start, block| {
            Hsi.apply(block);
            let [hues, saturations, intensities, _] = &block.planes;
            let pixels = hues.iter().zip(saturations).zip(intensities);
            for (out, ((&h, &s), &i)) in out[start..][..block.len].iter_mut().zip(pixels) {
                *out = [h, s, i].map(f64::from);
            }
        })
    })?;
    Ok(())
}

#[derive(Clone, Copy)]
struct Hsi;

impl PixelFn for Hsi {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, [r, g, b]: Lanes3<S>, _: Precision) -> Lanes3<S> {
        let hue = turns(simd, (r - g) + (r - b), (g - b) * 3f32.sqrt());
        let intensity = (r + g + b) / 3.0;
        let saturation = (intensity - r.min(g).min(b)) / intensity.max(1e-10);
        [hue, saturation, intensity]
    }
}

/// The angle of `(x, y)` as a share of a whole turn, in 0..1.
#[inline(always)]
fn turns<S: Simd>(simd: S, x: S::f32s, y: S::f32s) -> S::f32s {
    // Abramowitz and Stegun 4.4.49: `atan(t) / t` by powers of `t^2`, for `t` in 0..1.
    const FIT: [f32; 9] = [
        1.0,
        -0.333_331_45,
        0.199_935_51,
        -0.142_089,
        0.106_562_64,
        -0.075_289_64,
        0.042_909_614,
        -0.016_165_737,
        0.002_866_225_7,
    ];
    let tangent = x.abs().min(y.abs()) / x.abs().max(y.abs()).max(f32::MIN_POSITIVE);
    let octant = polynomial(simd, tangent * tangent, FIT) * tangent * TAU.recip();
    let quadrant = y.abs().simd_gt(x.abs()).select(splat(simd, 0.25) - octant, octant);
    let half = x.simd_lt(0.0).select(splat(simd, 0.5) - quadrant, quadrant);
    y.simd_lt(0.0).select(splat(simd, 1.0) - half, half)
}
