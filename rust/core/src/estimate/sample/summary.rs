//! A bounded sample of any number of images.
//!
//! Each pixel has a key in 0..1, its place in its image's walk over the image's area. A sample is
//! all tissue with keys up to some cutoff. So each pixel is equally likely to be in it, whatever
//! the size of its image, and merging in any order or grouping gives the same sample.

use std::cmp::Ordering;

use super::glass::{self, Light};
use super::tissue::{self, LEAST_DENSITY};
use super::{Densities, Mask, Options, Survey, Tissue};
use crate::pixels::Image;
use crate::pixels::bits::Depth;
use crate::runtime::parallel;
use crate::simd::each;
use crate::{Error, Result};

/// The size of a full sample of tissue.
pub(super) const MOST_PIXELS: usize = 16 * 1024;
/// That of a sample of white points.
const MOST_WHITES: usize = 63;
/// Less glass than this share of all images is likelier to be a mistake than to be glass.
const LEAST_GLASS_SHARE: f64 = 0.001;
/// The cost of one image's survey, as [`parallel::map`] counts it.
pub(crate) const SURVEY_WORK: usize = 64 * 1024;
/// So many images' summaries are held at a time.
pub(crate) const GROUP: usize = 32;

/// One pixel of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub key: f32,
    pub value: [f32; 3],
}

/// All entries with keys up to `cutoff`, in order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reservoir {
    entries: Vec<Entry>,
    cutoff: f32,
}

impl Default for Reservoir {
    fn default() -> Self {
        Self { entries: Vec::new(), cutoff: 1.0 }
    }
}

impl Reservoir {
    /// The first `capacity` of the ordered `entries`.
    pub fn new(mut entries: Vec<Entry>, mut cutoff: f32, capacity: usize) -> Self {
        if entries.len() >= capacity {
            entries.truncate(capacity);
            cutoff = entries[capacity - 1].key;
        }
        Self { entries, cutoff }
    }

    fn merge(&self, other: &Self, capacity: usize) -> Self {
        let cutoff = self.cutoff.min(other.cutoff);
        let mut entries = [self.up_to(cutoff), other.up_to(cutoff)].concat();
        // The stable sort finds the two runs, and only merges them.
        entries.sort_by(|a, b| {
            let bits = |entry: &Entry| entry.value.map(f32::to_bits);
            a.key.total_cmp(&b.key).then_with(|| bits(a).cmp(&bits(b)))
        });
        Self::new(entries, cutoff, capacity)
    }

    fn up_to(&self, cutoff: f32) -> &[Entry] {
        &self.entries[..self.entries.partition_point(|entry| entry.key <= cutoff)]
    }

    /// How many pixels of the images `count` entries stand for.
    fn pixels(&self, count: usize) -> f64 {
        (count as f64 / f64::from(self.cutoff)).round()
    }

    fn to_numbers(&self) -> Vec<f32> {
        let entries =
            self.entries.iter().flat_map(|&Entry { key, value: [r, g, b] }| [key, r, g, b]);
        entries.chain([self.cutoff]).collect()
    }

    fn from_numbers(numbers: &[f32]) -> Option<Self> {
        let (entries, &[cutoff]) = numbers.as_chunks::<4>() else {
            return None;
        };
        let entries = entries.iter().map(|&[key, r, g, b]| Entry { key, value: [r, g, b] });
        let is_sound = cutoff > 0.0 && numbers.iter().all(|number| number.is_finite());
        is_sound.then(|| Self { entries: entries.collect(), cutoff })
    }
}

/// What an estimate needs to know of some images, in at most 260 kB.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Densities against the full scale of their data.
    tissue: Reservoir,
    /// For pixels of glass, the white point of their image, as a share of that.
    whites: Reservoir,
    /// That of the deepest data.
    depth: Depth,
    area: u64,
    /// Whether the glass of any image is believed.
    shows_glass: bool,
}

impl Summary {
    /// The summary of an image of `area` pixels, of which `probed` were open to the probes.
    pub(super) fn new(
        tissue: Reservoir,
        light: Option<Light>,
        depth: Depth,
        (probed, area): (usize, usize),
        phase: f32,
    ) -> Self {
        let whites =
            light.map_or_else(Reservoir::default, |Light { white: value, share, .. }| {
                let pixels = (share * probed as f32).ceil();
                let keys =
                    (0..MOST_WHITES.min(pixels as usize)).map(|i| (i as f32 + phase) / pixels);
                Reservoir::new(keys.map(|key| Entry { key, value }).collect(), 1.0, MOST_WHITES)
            });
        let shows_glass = light.is_some_and(|light| light.is_believed);
        Self { tissue, whites, depth, area: area as u64, shows_glass }
    }

    /// The summary of one image; see [`Survey::of`].
    pub fn of_image(
        image: Image<'_>,
        mask: Mask<'_>,
        options: &Options,
        index: u64,
    ) -> Result<Self> {
        Ok(Survey::of(image, mask, options, index)?.summary)
    }

    /// The merged summaries of `images`, which are numbered from `index` on.
    pub fn of_images(
        images: &[Image<'_>],
        masks: &[Mask<'_>],
        options: &Options,
        index: u64,
    ) -> Result<Self> {
        let mut total: Option<Self> = None;
        for first in (0..images.len()).step_by(GROUP) {
            let group = first..images.len().min(first + GROUP);
            let parts = parallel::map(group.clone(), group.len() * SURVEY_WORK, |i| {
                Self::of_image(images[i], masks[i], options, index.wrapping_add(i as u64))
            })?;
            total = parts.into_iter().chain(total).reduce(|a, b| a.merge(&b));
        }
        Ok(total.unwrap_or_default())
    }

    /// The summary of both sets of images together.
    ///
    /// Among 16-bit samples, the deepest data decide the depth. Images that seemed shallower were only dark, so what they
    /// took for glass and tissue is dropped.
    pub fn merge(&self, other: &Self) -> Self {
        let area = self.area.saturating_add(other.area);
        let is_plain = |depth: Depth| depth.is_sure && depth.bits.is_none();
        let [own, others] = [self.depth, other.depth];
        let can_mix = (is_plain(own) && others.is_sure) || (is_plain(others) && own.is_sure);
        match own.rank().cmp(&others.rank()) {
            Ordering::Greater if !can_mix => Self { area, ..self.clone() },
            Ordering::Less if !can_mix => Self { area, ..other.clone() },
            _ => Self {
                tissue: self.tissue.merge(&other.tissue, MOST_PIXELS),
                whites: self.whites.merge(&other.whites, MOST_WHITES),
                depth: if can_mix { own.min(others) } else { own.max(others) },
                area,
                shows_glass: self.shows_glass || other.shows_glass,
            },
        }
    }

    /// How many pixels the images have.
    pub fn area(&self) -> u64 {
        self.area
    }

    /// The sample against the given white point, or else against the median of the glass.
    pub fn tissue(&self, options: &Options) -> Tissue {
        let (whites, area) = (&self.whites.entries, self.area as f64);
        let has_glass = self.whites.pixels(whites.len()) >= LEAST_GLASS_SHARE * area;
        let measured = glass::median(whites.iter().map(|entry| entry.value).collect())
            .filter(|_| has_glass && options.white.is_none());
        let full_scale = self.depth.full_scale();
        // Colours were rounded to 16 bits, so this is exactly a level such as 240 / 255.
        let exact = |value: f32| (f64::from(value) * full_scale * 65535.0).round() / 65535.0;
        let given = options.white.map(|white| self.depth.white(white));
        let white = given.unwrap_or(measured.unwrap_or([1.0; 3]).map(exact));

        let offset = white.map(|white| (white / full_scale).ln() as f32);
        let entries = &self.tissue.entries;
        let planes: [Vec<f32>; 3] = each!(c => {
            let mut plane = Vec::with_capacity(entries.len() + crate::simd::MAX_LANES);
            plane.extend(entries.iter().map(|entry| entry.value[c] + offset[c]));
            plane
        });
        let mut densities = Densities::from_planes(planes);
        // Some of what was tissue against its own image's white is glass against the pooled one.
        let count_above = |densities: &Densities, limit: f32| {
            densities.count(
                #[inline(always)]
                move |[r, g, b]| r + g + b > 3.0 * limit,
            )
        };
        if count_above(&densities, 0.99 * LEAST_DENSITY) < densities.len() {
            densities = densities.filtered(
                #[inline(always)]
                |[r, g, b]| r + g + b > 3.0 * LEAST_DENSITY,
            );
        }
        let mean_density = densities.moments().0.iter().sum::<f64>() / 3.0;
        let pixels = self
            .tissue
            .pixels(count_above(&densities, tissue::limit_beside(mean_density)))
            .min(area);
        let bits = self.depth.bits;
        Tissue {
            densities,
            mean_density,
            white,
            bits,
            white_is_measured: measured.is_some() && self.shows_glass,
            pixels,
            area,
        }
    }

    /// Plain numbers from which [`from_parts`](Self::from_parts) makes this summary again.
    pub fn to_parts(&self) -> (Vec<f32>, Vec<f32>, u8, u64, bool) {
        (
            self.tissue.to_numbers(),
            self.whites.to_numbers(),
            self.depth.to_number(),
            self.area,
            self.shows_glass,
        )
    }

    /// The reverse of [`to_parts`](Self::to_parts).
    pub fn from_parts(
        tissue: &[f32],
        whites: &[f32],
        depth: u8,
        area: u64,
        shows_glass: bool,
    ) -> Result<Self> {
        let reservoirs = Reservoir::from_numbers(tissue).zip(Reservoir::from_numbers(whites));
        let (tissue, whites) = reservoirs
            .ok_or_else(|| Error::Option("this summary is damaged; summarize again".into()))?;
        Ok(Self { tissue, whites, depth: Depth::from_number(depth), area, shows_glass })
    }
}
