//! What counts as tissue: the one test of a pixel's colour, and a sample that has passed it.

use super::Densities;
use crate::math::linalg::Vec3;
use crate::pixels::{BLOCK, Block};
use crate::simd::vectorized;
use crate::{Profile, Vectors};

/// A pixel is denser than glass from this mean density on, which is four times a scanner's noise.
pub const LEAST_DENSITY: f32 = 0.03;
/// Beside dense tissue the limit rises to this share of its mean, since glass near it is
/// hazy; but never above the second number, or pale tissue would be lost.
const HAZE: (f64, f64) = (0.2, 0.08);
/// A profile's mean counts up to this. Beyond it, more chromogen would take pale tissue out of the
/// denominator of its own share.
const ORDINARY_DENSITY: f64 = 0.2;
/// Padding is this dense in every channel: 12 of 255 leaves room for compression noise.
pub const PADDING_DENSITY: f32 = 3.0;
/// Carbon and black pen are at least this dense, and their channels differ by under this factor.
const BLACK: (f32, f32) = (1.3, 1.12);
/// No hematoxylin absorbs more red than green by this share plus this much, or by the last number
/// in all. Green and blue pen do.
const CYAN: (f32, f32, f32) = (0.6, 0.15, 0.8);
/// The published methods leave out pixels whose density is shorter than this.
const PUBLISHED_LIMIT: f32 = 0.3;
/// Beyond 1% of white, one level of noise turns a pixel's hue by more than stains differ.
const CLIPPED_DENSITY: f32 = 4.6;
/// Fewer tissue pixels than this tell nothing about stains.
const LEAST_PIXELS: f64 = 64.0;

/// A pixel counts towards its tissue's mean up to this density, so that a few dark ones cannot raise
/// the limit.
pub(super) const HAZIEST: f32 = (HAZE.1 / HAZE.0) as f32;

/// The least mean density of a pixel of tissue, in tissue that has this mean.
pub(super) fn limit_beside(mean_density: f64) -> f32 {
    LEAST_DENSITY.max((HAZE.0 * mean_density).min(HAZE.1) as f32)
}

/// Tells tissue from glass, padding, black pigment and the colour of pen, by density alone.
#[derive(Clone, Copy, Debug)]
pub struct TissueTest {
    /// The least mean density.
    pub(super) limit: f32,
    /// Whether an expected stain is green or blue, or grey, so that this colour is not foreign.
    pub(super) expects_cyan: bool,
    pub(super) expects_black: bool,
}

impl TissueTest {
    pub(super) fn new<'a>(stainings: impl IntoIterator<Item = &'a Vectors>, limit: f32) -> Self {
        let mut test = Self { limit, expects_cyan: false, expects_black: false };
        for &[r, g, b] in stainings.into_iter().flat_map(Vectors::rows) {
            test.expects_cyan |= r > 1.2 * g;
            test.expects_black |= r.max(g).max(b) < 1.2 * r.min(g).min(b);
        }
        test
    }

    /// The test for images that have this profile.
    pub fn of(profile: &Profile) -> Self {
        let density = profile.tones.map_or(0.0, |tones| tones.density.min(ORDINARY_DENSITY));
        // As estimated, hematoxylin can be as blue as a published blue stain, but never as pen.
        let expects_cyan =
            profile.vectors.rows().iter().any(|&[r, g, _]| r - g > f64::from(CYAN.0) * g);
        Self { expects_cyan, ..Self::new([&profile.vectors], limit_beside(density)) }
    }

    /// Whether a density against the white point is that of tissue.
    #[inline(always)]
    pub fn is_tissue(self, od: [f32; 3]) -> bool {
        let [r, g, b] = od;
        let (least, most) = (least(od), most(od));
        let is_black = (least > BLACK.0) & (most < BLACK.1 * least) & !self.expects_black;
        (r + g + b > 3.0 * self.limit) & !is_padding(od) & !is_black & !self.is_pen(od)
    }

    #[inline(always)]
    pub(super) fn is_pen(self, [r, g, _]: [f32; 3]) -> bool {
        ((r - g > CYAN.0 * g + CYAN.1) | (r - g > CYAN.2)) & !self.expects_cyan
    }
}

#[inline(always)]
pub(super) fn is_padding(od: [f32; 3]) -> bool {
    least(od) > PADDING_DENSITY
}

// Comparisons vectorise to one instruction, where `f32::min` must also look for NaN.
#[inline(always)]
pub(super) fn least([r, g, b]: [f32; 3]) -> f32 {
    let low = if r < g { r } else { g };
    if low < b { low } else { b }
}

#[inline(always)]
pub(super) fn most([r, g, b]: [f32; 3]) -> f32 {
    -least([-r, -g, -b])
}

/// `flags` of each density of `block`, which must fit a byte.
#[inline(always)]
pub(super) fn flags_of(block: &Block, flags: impl Fn([f32; 3]) -> u32 + Copy) -> [u8; BLOCK] {
    let (len, [r, g, b, _]) = (block.padded_len(), &block.planes);
    vectorized!(_simd => {
        // Flags as wide as the floats keep the comparisons in whole vectors.
        let (function, mut wide, mut bytes) = (flags, [0; BLOCK], [0; BLOCK]);
        for index in 0..len.min(BLOCK) {
            wide[index] = function([r[index], g[index], b[index]]);
        }
        for index in 0..BLOCK {
            bytes[index] = wide[index] as u8;
        }
        bytes
    })
}

/// The tissue of some images, against one white point.
#[derive(Clone, Debug, PartialEq)]
pub struct Tissue {
    /// A sample without pen marks. Each beginning of it is a fair sample.
    pub densities: Densities,
    /// Their mean over pixels and channels.
    pub mean_density: f64,
    /// The white point.
    pub white: Vec3,
    /// The bits of the images, if they were 16-bit samples.
    pub bits: Option<u8>,
    /// Whether the white point was measured on glass.
    pub white_is_measured: bool,
    /// About how many pixels of the images are tissue.
    pub pixels: f64,
    /// How many pixels the images have.
    pub area: f64,
}

impl Tissue {
    /// Whether there is too little to estimate from.
    pub fn is_blank(&self) -> bool {
        self.pixels < LEAST_PIXELS || self.densities.len() < 8
    }

    /// The part of the sample that the published methods work on. They have no weights, so pale and
    /// clipped pixels are left out. In faded tissue, the limit falls with its density.
    pub fn stained(&self) -> Densities {
        let limit = PUBLISHED_LIMIT.min(1.25 * self.mean_density as f32);
        let stained = self.densities.filtered(
            #[inline(always)]
            move |od| {
                (od[0] * od[0] + od[1] * od[1] + od[2] * od[2] > limit * limit)
                    & (most(od) < CLIPPED_DENSITY)
            },
        );
        if stained.len() < 8 { self.densities.clone() } else { stained }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pale_and_dense_stain_is_tissue_and_the_rest_is_not() {
        let test = TissueTest::new([], LEAST_DENSITY);
        let (pale, dense_dab) = ([0.05, 0.06, 0.03], [1.9, 2.9, 3.8]);
        assert!(test.is_tissue(pale) && test.is_tissue(dense_dab));
        let (glass, carbon, pen) = ([0.01; 3], [2.2, 2.3, 2.2], [1.8, 0.5, 0.8]);
        assert!([glass, carbon, pen, [5.5; 3]].iter().all(|&od| !test.is_tissue(od)));
        let light_green = Vectors::new(&[[0.95, 0.25, 0.2]]).unwrap();
        assert!(TissueTest::new([&light_green], LEAST_DENSITY).is_tissue(pen));
    }
}
