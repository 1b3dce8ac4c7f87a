//! The typical colours of a tissue, whatever share of it is nuclei.

use super::cloud::Cloud;
use super::label::{Dye, Evidence};
use super::lanes::{Column, columns, dot, load, ramps, sums};
use crate::Profile;
use crate::math::linalg::{self, Vec3};
use crate::simd::{self, Precision, Simd, SimdBase, each, vectorized};

/// Darkness is red density, less this share of green so that dense eosin is not taken for nuclei.
const GREEN_DISCOUNT: f64 = 0.2;
/// Darkness is compared by its logarithm, after adding this much of the tissue's mean.
const DARKNESS_OFFSET: f32 = 0.7;
/// In standard deviations of that: where the cut between light and dark starts, how wide it is, and
/// beyond which a pixel is no darker for the purpose.
const FIRST_CUT: f64 = 0.3;
const SOFTNESS: f32 = 0.3;
const FARTHEST: f32 = 2.0;
/// Each round moves the cut to this share of the way from the light class to the dark one.
const CUT_SHARE: f64 = 0.45;
const ROUNDS: usize = 2;
/// How fast a pixel's weight grows with its darkness, for each of light, dark and darkest. The
/// first two lean away from the cut, where the classes blur.
const LEANS: [f32; 3] = [-0.2, 0.6, 3.0];
/// Each pixel counts this much towards every tone, so that none is ever empty.
const TRACE: f32 = 1e-6;
/// A pixel comes to count as pure nuclear stain over this blueness, in hue and in density alike.
const BLUE: (f32, f32) = (0.0, 0.2);
/// Nuclei are this many times as dense as blue pixels are on the whole, their rims included.
const BLUE_LEAD: f64 = 1.4;
/// Rough a* and b* of CIELAB, from intensities.
const CHROMA_AXES: [Vec3; 2] = [[0.8, -1.25, 0.45], [0.3, 0.7, -1.0]];
/// The outermost colour is kept in so many directions of chroma.
const DIRECTIONS: usize = 6;
/// Those, and the deepest purple, which is too dark to show its chroma until a map lightens it.
pub const EXTREMES: usize = DIRECTIONS + 1;

/// Typical densities of a tissue's parts, against its white point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Palette {
    /// The lighter of two classes: cytoplasm and stroma.
    pub light: Vec3,
    /// The darker one: nuclei, if there are any.
    pub dark: Vec3,
    /// The dark end of that: dense chromatin and mitotic figures.
    pub darkest: Vec3,
    /// The nuclear stain where no chromogen covers it.
    pub blue: Vec3,
    /// The outermost colours all round, foreign ones included.
    pub extremes: [Vec3; EXTREMES],
}

/// What normalizers and augmenters know of a staining.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tones {
    /// Its typical colours.
    pub colors: Palette,
    /// The mean density of its tissue, over pixels and channels.
    pub density: f64,
    /// The share by which the colours may be off; zero unless they were converted.
    pub error: f64,
    /// What they can be taken for.
    pub evidence: Evidence,
}

impl Tones {
    /// The tones of a profile in format version 1, which held three `anchors`: trimmed means of a
    /// light and a dark class, and the dark end of that.
    pub fn from_anchors(anchors: [Vec3; 3], profile: &Profile) -> Self {
        /// The logarithm of each tone's length, from those of the anchors' and a constant. It is a
        /// regression over tiles of many tissues, nine in ten of which it meets within the error.
        const LENGTHS: [(Vec3, f64); 3] =
            [([1.17, 0.33, -0.21], -0.04), ([0.21, 0.71, 0.19], 0.04), ([0.2, -0.1, 0.98], 0.12)];
        const ERROR: f64 = 0.12;
        let logs = anchors.map(|anchor| linalg::norm(anchor).max(1e-3).ln());
        let [light, dark, darkest] = each!(k => {
            linalg::scale(anchors[k], (linalg::dot(LENGTHS[k].0, logs) + LENGTHS[k].1 - logs[k]).exp())
        });
        let strength = profile.strength.unwrap_or([1.0; 3]);
        let pure = each!(s => linalg::scale(profile.vectors.matrix()[s], strength[s]));
        let chromogen = f64::from((0..3).any(|s| profile.is_chromogen(s) && !profile.missing[s]));
        let blue = if chromogen > 0.0 { linalg::scale(pure[0], 0.6) } else { dark };
        let extremes = [light, dark, darkest, pure[0], pure[1], pure[2], darkest];
        let colors = Palette { light, dark, darkest, blue, extremes };
        Self {
            colors,
            density: light.iter().sum::<f64>() / 3.0,
            error: ERROR,
            evidence: Evidence::of_colors(&colors, chromogen),
        }
    }

    /// The published vector of hematoxylin.
    pub fn hematoxylin() -> Vec3 {
        Dye::Hematoxylin.looks()[0]
    }
}

impl Palette {
    /// Describes `cloud`. `plainness` keeps foreign colours out of all but the extremes.
    pub(super) fn of(cloud: &Cloud<'_>, plainness: &[f32]) -> Self {
        vectorized!(simd => {
            let [weights] = columns!(simd, cloud.len(), at => {
                let plain = load(simd, plainness, at);
                [load(simd, &cloud.weights, at) * plain * plain]
            });
            let [light, dark, darkest] = classes(simd, cloud, &weights);
            Self { light, dark, darkest, blue: blue(simd, cloud), extremes: extremes(simd, cloud) }
        })
    }
}

/// The terms of a weighted mean of densities.
#[inline(always)]
fn terms<S: Simd>(weight: S::f32s, [r, g, b]: [S::f32s; 3]) -> [S::f32s; 4] {
    [weight * r, weight * g, weight * b, weight]
}

fn mean([r, g, b, total]: [f64; 4]) -> Vec3 {
    linalg::scale([r, g, b], total.max(1e-30).recip())
}

/// Each pixel's darkness, in standard deviations from the mean.
#[inline(always)]
fn darkness<S: Simd>(simd: S, cloud: &Cloud<'_>, weights: &[f32]) -> Column {
    let (len, densities) = (cloud.len(), cloud.densities);
    let usual =
        mean(sums!(simd, len, at => terms::<S>(load(simd, weights, at), densities.load(simd, at))));
    let reader = [1.0 / usual[0].max(0.01), -GREEN_DISCOUNT / usual[1].max(0.01), 0.0];
    let reader = linalg::scale(reader, (1.0 - GREEN_DISCOUNT).recip());
    let [logs] = columns!(simd, len, at => {
        let darkness = dot::<S>(densities.load(simd, at), reader).max(0.0) + DARKNESS_OFFSET;
        [simd::ln(simd, darkness * (1.0 + DARKNESS_OFFSET).recip(), Precision::Byte)]
    });
    let [total, sum, squares] = sums!(simd, len, at => {
        let (weight, log) = (load(simd, weights, at), load(simd, &logs, at));
        [weight, weight * log, weight * log * log]
    });
    let middle = sum / total.max(1e-30);
    let deviation = (squares / total.max(1e-30) - middle * middle).max(0.0).sqrt() + 1e-3;
    let [scores] = columns!(simd, len, at => [(load(simd, &logs, at) - middle as f32) * deviation.recip() as f32]);
    scores
}

/// Light, dark and darkest, by a few rounds of soft two-means. A fixed number of rounds from a
/// smooth start keeps them continuous, where running to convergence would let them jump.
#[inline(always)]
fn classes<S: Simd>(simd: S, cloud: &Cloud<'_>, weights: &[f32]) -> [Vec3; 3] {
    let scores = darkness(simd, cloud, weights);
    let (mut next_cut, mut cut, mut middles) = (FIRST_CUT, (0.0, 0.0), [0.0; 2]);
    for _ in 0..ROUNDS {
        cut = (next_cut as f32 - SOFTNESS, next_cut as f32 + SOFTNESS);
        let [total, sum, dark, dark_sum] = sums!(simd, cloud.len(), at => {
            let (weight, score) = (load(simd, weights, at), load(simd, &scores, at));
            let dark = weight * ramps::<S>(score, cut);
            [weight, weight * score, dark, dark * score]
        });
        middles = [(sum - dark_sum) / (total - dark).max(1e-30), dark_sum / dark.max(1e-30)];
        next_cut = middles[0] + CUT_SHARE * (middles[1] - middles[0]);
    }
    let mut means = [[0.0; 3]; 3];
    for (tone, lean) in LEANS.into_iter().enumerate() {
        let (side, middle) =
            if tone == 0 { ((cut.1, cut.0), middles[0]) } else { (cut, middles[1]) };
        means[tone] = mean(sums!(simd, cloud.len(), at => {
            let score = load(simd, &scores, at);
            let beyond = (score - middle as f32).min(FARTHEST);
            let leaning = simd::exp2(simd, beyond * (lean * std::f32::consts::LOG2_E), Precision::Byte);
            let weight = load(simd, weights, at) * (ramps::<S>(score, side) + TRACE) * leaning;
            terms::<S>(weight, cloud.densities.load(simd, at))
        }));
    }
    means
}

/// The mean of the blue pixels that are a little denser than most. The tissue's weights would not
/// do, since beside a dense chromogen they drop pale nuclei.
#[inline(always)]
fn blue<S: Simd>(simd: S, cloud: &Cloud<'_>) -> Vec3 {
    let [weights] = columns!(simd, cloud.len(), at => {
        let [r, _, b] = cloud.densities.load(simd, at);
        let purity = ramps::<S>(load(simd, &cloud.hues[0], at), BLUE);
        [ramps::<S>(r - b, BLUE) * purity * purity + load(simd, &cloud.weights, at) * TRACE]
    });
    let [total, logs] = sums!(simd, cloud.len(), at => {
        let weight = load(simd, &weights, at);
        [weight, weight * simd::ln(simd, load(simd, &cloud.levels, at), Precision::Byte)]
    });
    let per_level = ((-logs / total.max(1e-30)).exp() / BLUE_LEAD) as f32;
    mean(sums!(simd, cloud.len(), at => {
        let level = load(simd, &cloud.levels, at) * per_level;
        let square = level * level;
        let peak = square / (square * square * square + 2.0);
        terms::<S>(load(simd, &weights, at) * peak, cloud.densities.load(simd, at))
    }))
}

/// For each direction of chroma, the mean of the pixels by the fourth power of their reach.
#[inline(always)]
fn extremes<S: Simd>(simd: S, cloud: &Cloud<'_>) -> [Vec3; EXTREMES] {
    let (len, densities) = (cloud.len(), cloud.densities);
    let [a, b] = columns!(simd, len, at => {
        let od = densities.load(simd, at);
        let color = each!(c => simd::exp2(simd, od[c] * -std::f32::consts::LOG2_E, Precision::Byte));
        [dot::<S>(color, CHROMA_AXES[0]), dot::<S>(color, CHROMA_AXES[1])]
    });
    let [middle_a, middle_b, _] = mean(sums!(simd, len, at => {
        terms::<S>(load(simd, &cloud.weights, at), [load(simd, &a, at), load(simd, &b, at), load(simd, &b, at)])
    }));
    let mut extremes = [[0.0; 3]; EXTREMES];
    for (index, extreme) in extremes[..DIRECTIONS].iter_mut().enumerate() {
        let (sin, cos) = (index as f64 * std::f64::consts::TAU / DIRECTIONS as f64).sin_cos();
        let middle = (cos * middle_a + sin * middle_b) as f32;
        *extreme = mean(sums!(simd, len, at => {
            let reach = (load(simd, &a, at) * cos as f32 + load(simd, &b, at) * sin as f32 - middle).max(1e-4);
            let square = reach * reach;
            terms::<S>(load(simd, &cloud.weights, at) * square * square, densities.load(simd, at))
        }));
    }
    extremes[DIRECTIONS] = mean(sums!(simd, len, at => {
        let [r, g, b] = densities.load(simd, at);
        let excess = (g - (r + b) * 0.5).max(1e-4);
        let square = excess * excess;
        terms::<S>(load(simd, &cloud.weights, at) * square * square, [r, g, b])
    }));
    extremes
}
