//! Reinhard's colour transfer in CIELAB, estimated on tissue and fading out towards glass.

use serde::{Deserialize, Serialize};

use crate::maps::affine::Affine;
use crate::maps::{density, lab};
use crate::math::linalg::{self, Vec3};
use crate::pixels::{BLOCK, Block, Moments, Pipeline, PixelFn};
use crate::simd::{Lanes3, Precision, Simd, SimdBase, SimdFloat, each};

/// Pixels within this much lightness of white are glass, and only follow the white point.
const GLASS_MARGIN: f64 = 2.5;
/// Over this much more lightness, the transfer grows to its full effect.
const FADE: f64 = 7.5;
/// A deviation changes by at most this factor, or the noise of a flat tile would fill it.
const LARGEST_GAIN: f64 = 5.0;

const LAB_SCALES: Vec3 = [116.0, 500.0, 200.0];

/// The mean and the standard deviation of L, a and b.
pub type Statistics = [Vec3; 2];

/// The statistics of pixels given as planes of density against `white`.
pub fn statistics(planes: [&[f32]; 3], white: Vec3) -> Statistics {
    let to_lab = density::render(&Affine::IDENTITY, white).chain(&lab::of_image());
    let mut block = Block::new(Precision::Byte);
    let mut moments = Moments::default();
    for start in (0..planes[0].len()).step_by(BLOCK) {
        block.len = BLOCK.min(planes[0].len() - start);
        for c in 0..3 {
            block.planes[c][..block.len].copy_from_slice(&planes[c][start..][..block.len]);
            block.planes[c][block.len..].fill(0.0);
        }
        to_lab.apply(&mut block);
        block.planes[3].fill(1.0);
        moments = moments.merge(&Moments::of_block(&mut block));
    }
    [moments.mean(), moments.deviation()]
}

/// The pass that gives tissue the target's statistics, and glass the target's white.
pub fn pipeline(
    ([mean, deviation], source_white): (Statistics, Vec3),
    ([target_mean, target_deviation], target_white): (Statistics, Vec3),
) -> Pipeline {
    let gain = each!(c => {
        let gain = target_deviation[c].max(0.01) / deviation[c].max(0.01);
        gain.clamp(1.0 / LARGEST_GAIN, LARGEST_GAIN)
    });
    let [from, to] = lab_of([source_white, target_white]).map(to_roots);
    let (mean, target_mean) = (to_roots(mean), to_roots(target_mean));
    let fade = Fade {
        gain: gain.map(|gain| gain as f32),
        offset: each!(c => (target_mean[c] - gain[c] * mean[c]) as f32),
        glass_shift: linalg::sub(to, from).map(|shift| shift as f32),
        glass_from: (from[0] - GLASS_MARGIN / LAB_SCALES[0]) as f32,
        width: (FADE / LAB_SCALES[0]) as f32,
    };
    lab::to_roots().then(fade).chain(&lab::from_roots())
}

/// L, a and b as the cube root of Y and two differences of roots, which saves two matrices a pixel.
fn to_roots(lab: Vec3) -> Vec3 {
    each!(c => linalg::add(lab, [16.0, 0.0, 0.0])[c] / LAB_SCALES[c])
}

fn lab_of(colors: [Vec3; 2]) -> [Vec3; 2] {
    let mut block = Block::new(Precision::Float);
    block.len = colors.len();
    for c in 0..3 {
        block.planes[c][..2].copy_from_slice(&colors.map(|color| color[c].min(1.0) as f32));
    }
    lab::of_image().apply(&mut block);
    [0, 1].map(|index| each!(c => f64::from(block.planes[c][index])))
}

/// The transfer, between cube roots of X, Y and Z. Lightness never falls where the input's rises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fade {
    /// What tissue's L, a and b are multiplied by.
    gain: [f32; 3],
    /// What is then added to them.
    offset: [f32; 3],
    /// What is added to those of glass.
    glass_shift: [f32; 3],
    /// The lightness from which a pixel is glass.
    glass_from: f32,
    /// How much darker it must be to count fully as tissue.
    pub(crate) width: f32,
}

impl PixelFn for Fade {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, _: S, [x, l, z]: Lanes3<S>, _: Precision) -> Lanes3<S> {
        let (a, b) = (x - l, l - z);
        let (fade, glass_from) = (self.width, self.glass_from);
        let weight = l.mul_add(-1.0 / fade, glass_from / fade).max(0.0).min(1.0);
        let tissue = [l.min(glass_from - fade), a, b];
        let mut tissue = each!(c => tissue[c].mul_add(self.gain[c], self.offset[c]));
        tissue[0] = tissue[0].min(glass_from + self.glass_shift[0]);
        let glass = [l.max(glass_from), a, b];
        let [l, a, b] = each!(c => {
            let glass = glass[c] + self.glass_shift[c];
            (tissue[c] - glass).mul_add(weight, glass)
        });
        [l + a, l, l - b]
    }
}
