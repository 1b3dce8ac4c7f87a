//! Finds the white point.
//!
//! Glass is smooth, has a colour that a lamp or a camera can give, and little is brighter. Each
//! pixel is weighted by how far that holds, so the result moves smoothly with the image.

use std::array::from_fn;

use super::Mask;
use super::probe::{self, Walk};
use super::tissue::{LEAST_DENSITY, PADDING_DENSITY};
use crate::estimate::lanes::{bell, load, ramp};
use crate::pixels::{BLOCK, Block, Image};
use crate::simd::{Precision, Select, Simd, SimdBase, SimdFloat, each, splat, vectorized};

/// Pixels to judge by: so many for each pixel of the side, within these limits.
const WANTED_PROBES: (usize, usize, usize) = (4, 384, 768);
/// The most to look at when padding hides the rest.
const MOST_PROBES: usize = 8 * 1024;
/// A pixel is not smooth if its density differs by this much from its neighbour's.
const ROUGHNESS: f32 = 0.04;
/// Stains absorb more green than the mean of red and blue, and lamps do not. This much excess, plus
/// this share of the density, rules out glass.
const GREEN_EXCESS: (f32, f32) = (0.03, 0.25);
/// Densities from 0 to 1 are told apart in so many levels. Anything darker is not glass.
const LEVELS: usize = 64;
/// Pixels so many levels apart are not the same glass.
const GLASS_WIDTH: usize = 3;
/// Clear glass is believed from this share of the image on, and dim glass needs this much more for
/// each square of its density. Each brighter pixel asks for one more of glass.
const LEAST_SHARE: (f32, f32) = (0.004, 0.15);
/// Pure white is overexposed glass, or else padding around the real glass. It counts this much.
const PURE_WEIGHT: f32 = 0.05;
const PURE_DENSITY: f32 = 0.002;
/// In an image that is smooth all over, shading up to so many deviations is still glass.
const SHADING: f32 = 3.0;

type Color = [f32; 3];

/// The light of one image.
#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// The colour of glass as far as it is believed, as a share of full scale; otherwise 1.
    pub white: Color,
    /// The share of the image that is glass; zero if none was found.
    pub share: f32,
    /// Whether that is likelier to be glass than not.
    pub is_believed: bool,
    /// The density up to which the glass itself varies.
    pub shading: f32,
}

/// The light of an image that has pixels, and whose data reach `full_scale`.
pub fn find(image: Image<'_>, mask: Mask<'_>, seed: u64, full_scale: f32) -> Light {
    let (rows, columns, _) = image.dim();
    let (mut walk, mut levels) = (Walk::new(rows, columns, seed), Levels::default());
    let [mut pixels, mut neighbors] = [(); 2].map(|()| Block::new(Precision::Byte));
    let wanted = (WANTED_PROBES.0 * image.area().isqrt()).clamp(WANTED_PROBES.1, WANTED_PROBES.2);
    while levels.seen() < wanted as f32 && walk.visited < MOST_PROBES.min(image.area()) {
        probe::gather(image, mask, walk.advance(), [full_scale; 3], &mut pixels);
        probe::gather(image, mask, walk.neighbors(), [full_scale; 3], &mut neighbors);
        vectorized!(simd => levels.add(simd, &pixels, &neighbors));
    }
    let mut light = levels.light();
    light.share /= walk.visited as f32;
    light
}

/// The probes by their level of density.
struct Levels {
    /// How many there are.
    all: [f32; LEVELS],
    /// The sums of red, green and blue density over those that could be glass, and of their weight.
    glassy: [[f32; 4]; LEVELS],
    /// How many more are pure white.
    pure: f32,
}

impl Default for Levels {
    fn default() -> Self {
        Self { all: [0.0; LEVELS], glassy: [[0.0; 4]; LEVELS], pure: 0.0 }
    }
}

impl Levels {
    fn seen(&self) -> f32 {
        self.all.iter().sum()
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, pixels: &Block, neighbors: &Block) {
        /// The levels of pure white and of padding.
        const PURE: usize = LEVELS;
        const PADDING: usize = LEVELS + 1;
        let (mut levels, mut weights) = ([0; BLOCK], [0.0; BLOCK]);
        for at in (0..pixels.padded_len()).step_by(S::f32s::LEN) {
            let [r, g, b] = each!(c => load(simd, &pixels.planes[c], at));
            let beside = each!(c => load(simd, &neighbors.planes[c], at));
            let density = (r + g + b) * (1.0 / 3.0);
            let roughness = density - (beside[0] + beside[1] + beside[2]) * (1.0 / 3.0);
            let excess =
                (g - (r + b) * 0.5).max(0.0) / (density.max(0.0) * GREEN_EXCESS.1 + GREEN_EXCESS.0);
            let weight = bell::<S>(roughness * ROUGHNESS.recip()) * bell::<S>(excess);
            let level = (density * LEVELS as f32 + 0.5).min(LEVELS as f32 - 1.0);
            let level = density.simd_lt(PURE_DENSITY).select(splat(simd, PURE as f32), level);
            let is_padding = r.min(g).min(b).simd_gt(PADDING_DENSITY);
            let level = is_padding.select(splat(simd, PADDING as f32), level);
            level.to_int::<S::i32s>().store_slice(&mut levels[at..at + S::f32s::LEN]);
            weight.store_slice(&mut weights[at..at + S::f32s::LEN]);
        }
        for (i, &level) in levels[..pixels.len].iter().enumerate() {
            let level = level as usize;
            if level < LEVELS {
                let (weight, sums) = (weights[i], &mut self.glassy[level]);
                let [r, g, b] = each!(c => pixels.planes[c][i] * weight);
                *sums = [sums[0] + r, sums[1] + g, sums[2] + b, sums[3] + weight];
                self.all[level] += 1.0;
            } else if level == PURE {
                self.pure += 1.0;
            }
        }
    }

    /// The light, with the glass as a number of probes.
    fn light(&self) -> Light {
        let seen = self.seen().max(1.0);
        // The last level also holds all that is darker.
        let mass = |level: usize| self.glassy[..LEVELS - 1].get(level).map_or(0.0, |sums| sums[3]);
        let masses: [f32; LEVELS] =
            from_fn(|l| mass(l) + f32::midpoint(mass(l.wrapping_sub(1)), mass(l + 1)));
        let (mut brighter, mut odds) = (0.0, [0.0; LEVELS]);
        for level in 0..LEVELS - 1 {
            if let Some(above) = level.checked_sub(GLASS_WIDTH) {
                brighter +=
                    self.all[above] + if above == 0 { PURE_WEIGHT * self.pure } else { 0.0 };
            }
            let needed = LEAST_SHARE.0 + LEAST_SHARE.1 * (level as f32 / LEVELS as f32).powi(2);
            odds[level] = masses[level] / (needed * seen + brighter);
        }
        // A soft maximum: the likeliest level decides, and a close rival has a say.
        let mut sums = [0.0; 4];
        for level in 0..LEVELS {
            let weight = odds[level].powi(4) / masses[level].max(1e-6);
            sums = from_fn(|i| sums[i] + weight * self.glassy[level][i]);
        }
        let [r, g, b] = each!(c => sums[c] / sums[3].max(f32::MIN_POSITIVE));
        let (density, best) = (
            (r + g + b) / 3.0,
            (0..LEVELS).max_by(|&s, &t| odds[s].total_cmp(&odds[t])).unwrap_or(0),
        );

        // Beside pure white, a trace of a stain's colour is enough to make it pale tissue.
        let stained = ramp(((g - f32::midpoint(r, b)) / (density + 0.01)).into(), 0.2, 0.35);
        let doubt = stained * ramp((self.pure / (seen + self.pure)).into(), 0.0, 0.02);
        let belief = (ramp(odds[best].into(), 0.5, 1.5) * (1.0 - doubt)) as f32;
        Light {
            white: [r, g, b].map(|density| (-belief * density).exp()),
            share: belief * masses[best] + (1.0 - belief) * PURE_WEIGHT * self.pure,
            is_believed: belief >= 0.5
                || (1.0 - belief) * PURE_WEIGHT * self.pure > belief * masses[best],
            shading: self.shading(belief * density),
        }
    }

    /// How far below its `white` density the glass reaches. That is only told from pale tissue in an
    /// image that shows little else.
    fn shading(&self, white: f32) -> f32 {
        let (mut total, mut squares) = (0.0, 0.0);
        for (level, [.., weight]) in self.glassy[..LEVELS - 1].iter().enumerate() {
            let below = (level as f32 / LEVELS as f32 - white).max(0.0);
            (total, squares) = (total + weight, squares + weight * below * below);
        }
        let evenness = (total / self.seen().max(1.0)).powi(4);
        LEAST_DENSITY
            + evenness * SHADING * (squares / f32::max(total, 1.0)).sqrt().min(2.0 * LEAST_DENSITY)
    }
}

/// The median of each channel, the upper one of an even number.
pub fn median(mut colors: Vec<Color>) -> Option<Color> {
    let middle = colors.len() / 2;
    (!colors.is_empty())
        .then(|| each!(c => colors.select_nth_unstable_by_key(middle, |x| x[c].to_bits()).1[c]))
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;

    use super::*;

    /// The white of a tile whose first `columns` have `color`, beside rough, darker tissue.
    fn white_of(color: [u8; 3], columns: usize) -> [f32; 3] {
        let tile = Array3::from_shape_fn((64, 64, 3), |(y, x, c)| {
            let tissue = [0.7, 0.4, 0.65][c] * (1.0 - 0.1 * ((7 * x + 3 * y) % 5) as f32);
            (f32::from(color[c]) * if x < columns { 1.0 } else { tissue }) as u8
        });
        find(Image::U8(tile.view()), None, 0, 1.0).white.map(|value| (255.0 * value).round())
    }

    #[test]
    fn dim_and_tinted_glass_is_found() {
        for color in [[243; 3], [134; 3], [225, 175, 148], [201, 215, 201], [200, 215, 240]] {
            assert_eq!(white_of(color, 20), color.map(f32::from));
        }
    }

    #[test]
    fn smooth_stain_is_not_glass() {
        for color in [[245, 214, 234], [212, 205, 234]] {
            assert_eq!(white_of(color, 20), [255.0; 3]);
        }
        assert_eq!(white_of([243; 3], 0), [255.0; 3]);
    }
}
