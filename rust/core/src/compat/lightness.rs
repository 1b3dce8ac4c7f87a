//! Tissue masks and percentiles of 8-bit lightness.
//!
//! Lightness rises with luminance, so pixels are compared by that: a sum of three table entries.

use std::array::from_fn;

use super::byte_lab::{self, LIGHT_STEPS, WEIGHT_STEPS};
use crate::Result;
use crate::math::cumulative::Cumulative;
use crate::pixels::{Block, Pipeline};
use crate::runtime::parallel;
use crate::simd::Precision;

const TASK_PIXELS: usize = 64 * 1024;
const WEIGHT_UNIT: u32 = WEIGHT_STEPS as u32;

/// Sets `mask` where the lightness, as a share of 255 levels, is below `threshold`.
///
/// With a `stretch`, the image's contrast is first raised so that this percentage of all its
/// samples saturates at either end.
pub fn darker_than(
    pixels: &[[u8; 3]],
    threshold: f64,
    stretch: Option<f64>,
    mask: &mut [bool],
) -> Result<()> {
    let levels = match stretch {
        Some(percentage) => {
            stretched_levels(pixels.as_flattened(), [percentage, 100.0 - percentage])?
        }
        None => from_fn(|level| level as u8),
    };
    let luminance = Luminance::of(&levels);
    let levels = byte_lab::levels();
    let limit = first_step(|step| lightness(&levels, step) / 255.0 >= threshold) * WEIGHT_UNIT;
    let tasks = pixels.chunks(TASK_PIXELS).zip(mask.chunks_mut(TASK_PIXELS));
    parallel::map(tasks, pixels.len(), |(pixels, mask)| {
        for (is_dark, &pixel) in mask.iter_mut().zip(pixels) {
            *is_dark = luminance.at(pixel) < limit;
        }
        Ok(())
    })?;
    Ok(())
}

/// The `q`th percentile of the pixels' levels of lightness.
pub fn percentile(pixels: &[[u8; 3]], q: f64) -> Result<f64> {
    let luminance = Luminance::of(&from_fn(|level| level as u8));
    let step = |pixel| [(luminance.at(pixel) / WEIGHT_UNIT) as usize];
    let histogram = Cumulative::new(count::<2048, 1>(pixels, step)?);
    let levels = byte_lab::levels();
    Ok(histogram.percentile(q, |step| lightness(&levels, step)))
}

/// Writes `samples` with two percentiles of them, or else the extremes, moved to 0 and 255.
pub fn stretch_contrast(samples: &[u8], percentiles: [f64; 2], out: &mut [u8]) -> Result<()> {
    let levels = stretched_levels(samples, percentiles)?;
    let tasks = samples.chunks(TASK_PIXELS).zip(out.chunks_mut(TASK_PIXELS));
    parallel::map(tasks, samples.len() / 3, |(samples, out)| {
        for (out, &sample) in out.iter_mut().zip(samples) {
            *out = levels[usize::from(sample)];
        }
        Ok(())
    })?;
    Ok(())
}

/// What each level of each channel adds to luminance, in steps of light times steps of weight.
struct Luminance([[u32; 256]; 3]);

impl Luminance {
    /// For pixels whose samples stand for these `levels`.
    fn of(levels: &[u8; 256]) -> Self {
        let mut block = Block::new(Precision::Float);
        block.len = levels.len();
        for (fraction, &level) in block.planes[0].iter_mut().zip(levels) {
            *fraction = f32::from(level) / 255.0;
        }
        byte_lab::linear_light().apply(&mut block);
        let steps: [u32; 256] = from_fn(|level| block.planes[0][level] as u32);
        let weights = byte_lab::weights().map(|row| (row[1] * WEIGHT_STEPS) as u32);
        let mut tables = weights.map(|weight| steps.map(|step| step * weight));
        // Half a step, so that dividing the sum rounds it.
        tables[0] = tables[0].map(|share| share + WEIGHT_UNIT / 2);
        Self(tables)
    }

    #[inline(always)]
    fn at(&self, [r, g, b]: [u8; 3]) -> u32 {
        self.0[0][usize::from(r)] + self.0[1][usize::from(g)] + self.0[2][usize::from(b)]
    }
}

/// The level of lightness at a step of luminance.
fn lightness(levels: &Pipeline, step: u32) -> f64 {
    levels.at([f64::from(step) / f64::from(LIGHT_STEPS); 3])[0]
}

/// The least step of luminance that passes `test`, or one past the last.
fn first_step(test: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, u32::from(LIGHT_STEPS) + 1);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if test(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}

/// What each level becomes in [`stretch_contrast`].
fn stretched_levels(samples: &[u8], percentiles: [f64; 2]) -> Result<[u8; 256]> {
    let (pixels, rest) = samples.as_chunks();
    let mut counts = count::<256, 3>(pixels, |pixel| pixel.map(usize::from))?;
    for &level in rest {
        counts[usize::from(level)] += 1;
    }
    let histogram = Cumulative::new(counts);
    let [low, high] = [percentiles, [0.0, 100.0]]
        .into_iter()
        .map(|range| range.map(|q| histogram.percentile(q, f64::from)))
        .find(|[low, high]| low < high)
        .unwrap_or([0.0, 255.0]);
    Ok(from_fn(|level| ((level as f64 - low) / (high - low) * 255.0) as u8))
}

/// Counts the `N` bins of each pixel.
fn count<const BINS: usize, const N: usize>(
    pixels: &[[u8; 3]],
    bins: impl Fn([u8; 3]) -> [usize; N] + Sync,
) -> Result<[u64; BINS]> {
    let parts = parallel::map(pixels.chunks(4 * TASK_PIXELS), pixels.len(), |pixels| {
        // Counting into one table would make each channel wait for the last.
        let mut counts = Box::new([[0u32; BINS]; N]);
        for &pixel in pixels {
            for (counts, bin) in counts.iter_mut().zip(bins(pixel)) {
                counts[bin % BINS] += 1;
            }
        }
        Ok(counts)
    })?;
    Ok(from_fn(|bin| {
        let tables = parts.iter().flat_map(|part| part.iter());
        tables.map(|counts| u64::from(counts[bin])).sum()
    }))
}
