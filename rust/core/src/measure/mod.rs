//! How much of an image is tissue, and how much of that holds a stain.

mod review;

use ndarray::{Array2, ArrayView2};
use review::Reviewer;
pub use review::{CHROMOGEN, FOREIGN};

use crate::estimate::TissueTest;
use crate::maps::affine::Affine;
use crate::maps::density;
use crate::math::linalg::Vec3;
use crate::pixels::{BLOCK, Block, Image, Pipeline};
use crate::simd::{Precision, Select, Simd, SimdBase, SimdFloat, each, splat, vectorized};
use crate::{Profile, Result};

/// Below 2% of white in a channel, noise and stray light decide its density.
const SATURATED_DENSITY: f32 = 3.9;

/// Counts and sums over tissue. They add up across the tiles of a slide.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Pixels of tissue.
    pub tissue: f64,
    /// The sum of their densities.
    pub density: Vec3,
    /// Those above each threshold.
    pub above: Vec3,
    /// Those above the first threshold that are too dark to measure.
    pub saturated: f64,
}

impl Tally {
    fn merge(self, other: Self) -> Self {
        Self {
            tissue: self.tissue + other.tissue,
            density: each!(c => self.density[c] + other.density[c]),
            above: each!(level => self.above[level] + other.above[level]),
            saturated: self.saturated + other.saturated,
        }
    }
}

/// Measures one stain on one slide.
#[derive(Clone)]
pub struct Gauge {
    to_density: Pipeline,
    tissue: TissueTest,
    reviewer: Reviewer,
    unmixing: [f32; 3],
    thresholds: [f32; 3],
}

impl Gauge {
    /// `source` is the slide's estimate, which says what is glass and what is tissue. A pixel's
    /// amount is the product of its density with `unmixing`, which reads one of `stains`.
    pub fn new(
        source: &Profile,
        stains: &Profile,
        unmixing: Vec3,
        thresholds: Vec3,
    ) -> Result<Self> {
        let to_density = density::of_image(source.white, &Affine::IDENTITY);
        Ok(Self {
            reviewer: Reviewer::new(source, stains, to_density.clone())?,
            to_density,
            tissue: TissueTest::of(source),
            unmixing: unmixing.map(|weight| weight as f32),
            thresholds: thresholds.map(|threshold| threshold as f32),
        })
    }

    /// The verdicts of their surroundings on the pixels of `image`, unless it has no black or pen.
    pub fn review(&self, image: Image<'_>) -> Result<Option<Array2<u8>>> {
        self.reviewer.review(image)
    }

    /// The tally of `image`, without transparent and masked-out pixels. Each pixel goes by its
    /// colour and its verdict alone, so parts add up to the whole.
    pub fn tally(
        &self,
        image: Image<'_>,
        mask: Option<ArrayView2<'_, bool>>,
        verdicts: Option<ArrayView2<'_, u8>>,
    ) -> Result<Tally> {
        let verdicts = verdicts.as_ref().map(|verdicts| verdicts.as_standard_layout());
        let verdicts = verdicts.as_ref().and_then(|verdicts| verdicts.as_slice());
        let mask = mask.as_ref().map(|mask| mask.as_standard_layout());
        let mask = mask.as_ref().and_then(|mask| mask.as_slice());
        let has_alpha = image.dim().2 == 4;
        let precision = if let Image::U8(_) = image { Precision::Byte } else { Precision::Float };
        let visit = |total: &mut Tally, start: usize, block: &mut Block| {
            let usable = mask.map(|mask| &mask[start..][..block.len]);
            let verdicts = verdicts.map(|verdicts| &verdicts[start..][..block.len]);
            *total = total.merge(vectorized!(simd => {
                self.mark_tissue(block, has_alpha, usable, verdicts);
                self.sum(simd, block)
            }));
        };
        let strips = self.to_density.fold(image, precision, Tally::default, visit)?;
        Ok(strips.into_iter().fold(Tally::default(), Tally::merge))
    }

    /// Sets the fourth plane to 1 where a pixel counts, and to 0 elsewhere.
    #[inline(always)]
    #[allow(clippy::needless_bitwise_bool, reason = "branches would stop the vectoriser")]
    fn mark_tissue(
        &self,
        block: &mut Block,
        has_alpha: bool,
        usable: Option<&[bool]>,
        verdicts: Option<&[u8]>,
    ) {
        let (len, padded, test) = (block.len, block.padded_len(), self.tissue);
        let [r, g, b, counts] = &mut block.planes;
        for i in 0..padded.min(BLOCK) {
            let is_visible = !has_alpha | (counts[i] > 0.0);
            counts[i] = if test.is_tissue([r[i], g[i], b[i]]) & is_visible { 1.0 } else { 0.0 };
        }
        for (count, &verdict) in counts.iter_mut().zip(verdicts.unwrap_or_default()) {
            let by_colour = if verdict == FOREIGN { 0.0 } else { *count };
            *count = if verdict == CHROMOGEN { 1.0 } else { by_colour };
        }
        for (count, &is_usable) in counts.iter_mut().zip(usable.unwrap_or_default()) {
            *count = if is_usable { *count } else { 0.0 };
        }
        for plane in &mut block.planes {
            plane[len..padded].fill(0.0);
        }
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, block: &Block) -> Tally {
        let zero = splat(simd, 0.0);
        let (mut tissue, mut total, mut above, mut saturated) = (zero, [zero; 3], [zero; 3], zero);
        let counts = block.planes[3][..block.padded_len()].chunks_exact(S::f32s::LEN);
        for (index, count) in counts.enumerate() {
            let (count, [r, g, b]) = (S::f32s::from_slice(simd, count), block.load(simd, index));
            let [x, y, z] = self.unmixing;
            let amount = r.mul_add(x, g.mul_add(y, b * z));
            let hits = each!(level => amount.simd_gt(self.thresholds[level]).select(count, zero));
            tissue += count;
            total = each!(c => [r, g, b][c].mul_add(count, total[c]));
            above = each!(level => above[level] + hits[level]);
            saturated += r.max(g).max(b).simd_gt(SATURATED_DENSITY).select(hits[0], zero);
        }
        Tally {
            tissue: tissue.reduce_sum().into(),
            density: each!(c => total[c].reduce_sum().into()),
            above: each!(level => above[level].reduce_sum().into()),
            saturated: saturated.reduce_sum().into(),
        }
    }
}
