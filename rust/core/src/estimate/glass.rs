//! Finds the white point.
//!
//! Glass is smooth, brighter than everything else, and of one colour that is not a stain's. The
//! lightest tissue is only the tail of a slope in the histogram, where glass is a peak.

use super::Mask;
use super::probe::{self, Position, Walk};
use crate::pixels::{BLOCK, Block, Image, Sample};
use crate::simd::{Precision, each, vectorized};

/// Pixels to judge by, and the most to look at when padding hides the rest.
const WANTED_PROBES: usize = 1024;
const MOST_PROBES: usize = 8 * 1024;
/// How far away, down and to the right, a pixel's neighbour is.
const NEIGHBOR: usize = 2;
/// Half the width of the glass's peak, in levels of 255.
const PEAK_RADIUS: usize = 5;
/// The least share of the probes that can be neutral glass, and tinted glass.
const LEAST_SHARE: f32 = 0.012;
const LEAST_TINTED_SHARE: f32 = 0.08;
/// So much neutral glass need not be a sharp peak; uneven lighting smears it.
const AMPLE_SHARE: f32 = 0.04;

type Color = [f32; 3];

/// The colour of an image's glass, and its share of the image.
pub type Glass = (Color, f32);

/// The glass of an image that has pixels, and whose data reach `full_scale`.
pub fn find(image: Image<'_>, mask: Mask<'_>, seed: u64, full_scale: f32) -> Option<Glass> {
    let probes = Probes::take(image, mask, seed, full_scale);
    probes.glass().map(|(color, count)| {
        (color.map(|value| value * full_scale), count as f32 / probes.visited as f32)
    })
}

/// How many pixels have each brightness, in levels of 255.
struct Histogram([u16; 256]);

impl Histogram {
    fn sum(&self, levels: std::ops::Range<usize>) -> usize {
        self.0[levels.start.min(256)..levels.end.min(256)].iter().sum::<u16>().into()
    }

    /// The light half, blurred just enough that a narrow peak still stands above a broad one.
    fn blurred(&self) -> [usize; 256] {
        std::array::from_fn(|level| if level < 128 { 0 } else { self.sum(level - 2..level + 3) })
    }

    fn around(&self, level: usize) -> usize {
        self.sum(level.saturating_sub(PEAK_RADIUS)..level + PEAK_RADIUS + 1)
    }
}

struct Probes {
    visited: usize,
    /// Smooth pixels at full scale: overexposed glass, or white padding.
    saturated: usize,
    /// Pixels that are neither that nor black padding.
    all: Histogram,
    /// Those of them that are smooth and light, with their brightness.
    smooth: Vec<(u8, Color)>,
}

impl Probes {
    fn take(image: Image<'_>, mask: Mask<'_>, seed: u64, full_scale: f32) -> Self {
        let (rows, columns, _) = image.dim();
        let mut walk = Walk::new(rows, columns, seed);
        let (all, smooth) = (Histogram([0; 256]), Vec::with_capacity(WANTED_PROBES));
        let mut probes = Self { visited: 0, saturated: 0, all, smooth };
        let (mut pixels, mut neighbors) =
            (Block::new(Precision::Byte), Block::new(Precision::Byte));
        let beside = |&(row, column): &Position| {
            ((row + NEIGHBOR).min(rows - 1), (column + NEIGHBOR).min(columns - 1))
        };
        while probes.seen() < WANTED_PROBES * 7 / 8 && walk.visited < MOST_PROBES.min(image.area())
        {
            let positions = walk.advance();
            probe::gather(image, mask, positions, &mut pixels);
            probe::gather(
                image,
                mask,
                &positions.iter().map(beside).collect::<Vec<_>>(),
                &mut neighbors,
            );
            probes.add(&pixels, &neighbors, full_scale.recip());
        }
        probes.visited = walk.visited;
        probes
    }

    fn add(&mut self, pixels: &Block, neighbors: &Block, gain: f32) {
        let (mut levels, mut is_smooth) = ([0; BLOCK], [false; BLOCK]);
        let (ours, theirs, len) = (&pixels.planes, &neighbors.planes, pixels.len.min(BLOCK));
        vectorized!(_simd => {
            for i in 0..len {
                let sum = ours[0][i] + ours[1][i] + ours[2][i];
                let change = sum - (theirs[0][i] + theirs[1][i] + theirs[2][i]);
                levels[i] = u8::from_fraction(sum * gain / 3.0);
                is_smooth[i] = (change.abs() < 0.025 * sum) & (sum * gain > 1.5);
            }
        });
        for (i, &level) in levels[..len].iter().enumerate() {
            self.all.0[usize::from(level)] += u16::from((13..255).contains(&level));
            if is_smooth[i] && level == 255 {
                self.saturated += 1;
            } else if is_smooth[i] {
                self.smooth.push((level, each!(c => ours[c][i] * gain)));
            }
        }
    }

    fn seen(&self) -> usize {
        self.all.sum(0..256)
    }

    /// The colour of the glass, and how many probes hit it.
    fn glass(&self) -> Option<(Color, usize)> {
        let least = least_count(self.seen() + self.saturated, LEAST_SHARE);
        let saturated = (self.saturated >= least).then_some(([1.0; 3], self.saturated));
        let Some((color, count)) = self.peak() else {
            return saturated;
        };
        // Beside pure white, a peak is either the real glass inside white padding, or else the
        // fringe of overexposed glass or pale tissue.
        let is_fringe = color.iter().sum::<f32>() > 3.0 * 0.97 && self.saturated > count;
        let is_pink = color[1] < 0.96 * color[0].min(color[2]);
        saturated.filter(|_| is_fringe || is_pink).or(Some((color, count)))
    }

    /// The brightest peak of smooth pixels, if it can be glass.
    fn peak(&self) -> Option<(Color, usize)> {
        let (mut smooth, mut glassy) = (Histogram([0; 256]), Histogram([0; 256]));
        for &(level, color) in &self.smooth {
            smooth.0[usize::from(level)] += 1;
            glassy.0[usize::from(level)] += u16::from(could_be_glass(color));
        }
        let least = least_count(self.seen(), LEAST_SHARE);
        let heights = glassy.blurred();
        let is_peak = |&level: &usize| {
            let rivals = &heights[level - PEAK_RADIUS..(level + PEAK_RADIUS).min(256)];
            2 * heights[level] >= least && rivals.iter().all(|&rival| rival <= heights[level])
        };
        let (mut peaks, mut below) = ((128..256).rev().filter(is_peak), 256);
        peaks.find_map(|level| {
            // A flat top is one peak.
            let is_new = level + 1 < std::mem::replace(&mut below, level) || level == 255;
            let slope = smooth.around(level - 3 * PEAK_RADIUS);
            is_new.then(|| self.judge(level, glassy.around(level), slope)).flatten()
        })
    }

    /// The colour of `count` smooth pixels about `level`, if they are glass. `slope` is the count
    /// of smooth pixels that are a little darker.
    fn judge(&self, level: usize, count: usize, slope: usize) -> Option<(Color, usize)> {
        let (seen, brighter) = (self.seen(), self.all.sum(level + 3 * PEAK_RADIUS..256));
        if count < least_count(seen, LEAST_SHARE) || 2 * brighter > count || 10 * brighter > seen {
            return None;
        }
        let members = self.smooth.iter().filter(|&&(own, color)| {
            usize::from(own).abs_diff(level) <= PEAK_RADIUS && could_be_glass(color)
        });
        let color = median(members.take(63).map(|&(_, color)| color).collect())?;
        let (darkest, lightest) = extremes(color);
        let reaches = |share: f32| count >= least_count(seen, share);
        let stands_out = if lightest < 1.06 * darkest {
            reaches(AMPLE_SHARE) || 2 * count >= 3 * slope
        } else {
            reaches(LEAST_TINTED_SHARE) && 2 * count >= 5 * slope
        };
        stands_out.then_some((color, count))
    }
}

fn least_count(probes: usize, share: f32) -> usize {
    ((probes as f32 * share) as usize).max(8)
}

/// Lamps and cameras make glass grey, yellow or faintly blue, but not pink, purple or green.
fn could_be_glass(color: Color) -> bool {
    let ([r, g, b], (_, lightest)) = (color, extremes(color));
    // A dim beige is DAB.
    let is_beige = (lightest < 0.88) & (b < 0.85 * lightest) & (b > 0.65 * lightest);

    (lightest > 0.6)
        & (g * g > 0.88 * r * b)
        & (r > 0.88 * lightest)
        & (g > 0.84 * lightest)
        & (b > 0.4 * lightest)
        & !is_beige
}

fn extremes([r, g, b]: Color) -> (f32, f32) {
    (r.min(g).min(b), r.max(g).max(b))
}

/// The median of each channel, the upper one of an even number.
pub fn median(mut colors: Vec<Color>) -> Option<Color> {
    let middle = colors.len() / 2;
    (!colors.is_empty())
        .then(|| each!(c => colors.select_nth_unstable_by_key(middle, |x| x[c].to_bits()).1[c]))
}
