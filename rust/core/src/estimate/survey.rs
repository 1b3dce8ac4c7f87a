//! One look at one image: its light, its ink, and a sample of its tissue.

use ndarray::Array2;

use super::classes::{self, COLORED_PEN, Classifier, DARK_PEN, MEASURABLE, NAVY, PADDING, STAINED};
use super::ink::Ink;
use super::probe::{self, Position, Walk};
use super::summary::{Entry, MOST_PIXELS, Reservoir};
use super::window::Window;
use super::{Mask, Options, Summary, glass};
use crate::bits::{self, Depth};
use crate::linalg::Vec3;
use crate::pixels::{BLOCK, Block, Image, Pipeline};
use crate::simd::{Precision, each};
use crate::{Error, Result, interrupt, memory, parallel};

/// Tissue pixels that fix a stain vector to a fraction of a degree.
const WANTED_PIXELS: usize = 4096;
/// After this many probes, half of them will do.
const PATIENCE: usize = 16 * 1024;
/// A large image gives more, from at least one pixel in this many.
const LEAST_COVERAGE: usize = 16;
/// Pen marks are looked for if this share of the stained pixels has their colour.
const SUSPICIOUS_SHARE: f64 = 0.004;
/// They are also looked for if one of so many navy pixels is amid others.
const NAVY_PLACES: usize = 32;
/// Less than this share of an image is dirt, unless it is more than so many pixels.
const DUST_SHARE: f64 = 0.003;
const DUST_PIXELS: f64 = 4096.0;
/// Fewer black pixels than this share are the darkest tissue.
const LEAST_PADDING_SHARE: f64 = 0.001;

/// What probing one image found.
#[derive(Clone, Debug)]
pub struct Survey {
    /// The image's own white point, or the one that was given.
    white: Vec3,
    /// Its part in an estimate.
    pub summary: Summary,
    classifier: Classifier,
    window: Window,
    /// The pen marks within the window.
    ink: Option<Ink>,
    has_padding: bool,
}

/// What a walk over the image has met.
#[derive(Default)]
struct Scan {
    tissue: Vec<Entry>,
    visited: usize,
    masked: usize,
    padding: usize,
    stained: usize,
    pen_colored: usize,
    inked: usize,
    /// The first few pixels that might be under navy pen.
    navy: Vec<Position>,
}

impl Survey {
    /// Probes `image` where `mask` allows. Images that are pooled should differ in `index`, so
    /// that they are probed in different places.
    pub fn of(image: Image<'_>, mask: Mask<'_>, options: &Options, index: u64) -> Result<Self> {
        let (rows, columns, channels) = image.dim();
        if !(3..=4).contains(&channels) || mask.is_some_and(|mask| mask.dim() != (rows, columns)) {
            return Err(Error::Image("an estimate needs RGB(A), and a mask of that size".into()));
        }
        image.check_intensities()?;
        let (area, window) = (image.area(), Window::of(image, mask));
        let depth = bits::of_image(image, mask, options.white, None);
        let (image, mask) = window.cut(image, mask);
        let (scale, areas) = (depth.full_scale() as f32, (image.area(), area));
        let seeks_glass = options.white.is_none() && image.area() > 0;
        let glass = seeks_glass.then(|| glass::find(image, mask, index, scale)).flatten();
        let own_white = glass.map_or([scale; 3], |(color, _)| color);
        let white = options.white.map_or(own_white.map(f64::from), |white| depth.white(white));
        let classifier = Classifier::new(white, &options.references);
        let summary = Summary::new(Reservoir::default(), None, Depth::default(), areas, 0.0);
        let mut survey = Self { white, summary, classifier, window, ink: None, has_padding: false };
        if image.area() == 0 {
            return Ok(survey);
        }

        let mut scan = survey.scan(image, mask, index)?;
        if scan.pen_colored as f64 > SUSPICIOUS_SHARE * scan.stained as f64
            || (!scan.navy.is_empty() && Ink::is_navy_about(image, mask, &classifier, &scan.navy))
        {
            survey.ink = Ink::find(image, mask, &classifier);
        }
        if survey.ink.is_some() {
            scan = survey.scan(image, mask, index)?;
        }
        let padding_share = (scan.padding - scan.masked) as f64 / scan.visited as f64;
        survey.has_padding = padding_share > LEAST_PADDING_SHARE;
        let phase = scan.phase(index);
        survey.summary =
            Summary::new(scan.into_reservoir(image.area(), phase), glass, depth, areas, phase);
        Ok(survey)
    }

    /// Whether the probes met neither pen marks nor black or transparent padding.
    pub fn is_clean(&self) -> bool {
        self.ink.is_none() && !self.has_padding
    }

    /// True where the surveyed `image` shows tissue or glass, and false on ink and padding.
    pub fn usable_mask(&self, image: Image<'_>) -> Result<Array2<bool>> {
        self.mask_where::<PADDING>(image, false)
    }

    /// True where the surveyed `image` shows tissue.
    pub fn tissue_mask(&self, image: Image<'_>) -> Result<Array2<bool>> {
        self.mask_where::<STAINED>(image, true)
    }

    /// True where there is no ink, and a pixel's `FLAG` is as `is_set` says.
    fn mask_where<const FLAG: u8>(&self, image: Image<'_>, is_set: bool) -> Result<Array2<bool>> {
        let (rows, columns, channels) = image.dim();
        let mut mask = memory::zeros::<bool>(image.area())?;
        let parts = mask.chunks_mut((image.strip_rows() * columns).max(1));
        let decode = Pipeline::identity();
        parallel::map(image.strips().zip(parts), 2 * image.area(), |((top, strip), part)| {
            decode.each_block(strip, Precision::Byte, &mut |start, block| {
                probe::standardize(block, channels == 4);
                let flags = self.classifier.classify_as::<FLAG>(block);
                for (wanted, &flag) in part[start..][..block.len].iter_mut().zip(&flags) {
                    *wanted = (flag != 0) == is_set;
                }
            })?;
            if let Some(ink) = &self.ink {
                for (row, wanted) in part.chunks_mut(columns).enumerate() {
                    for (column, wanted) in wanted.iter_mut().enumerate() {
                        let place = self.window.locate((top + row, column));
                        *wanted &= !place.is_some_and(|place| ink.covers(place));
                    }
                }
            }
            Ok(())
        })?;
        Ok(Array2::from_shape_vec((rows, columns), mask)
            .expect("there is one value for each pixel"))
    }

    /// Walks over the image until there is enough tissue. Its keys are its places in the walk.
    fn scan(&self, image: Image<'_>, mask: Mask<'_>, seed: u64) -> Result<Scan> {
        let (rows, columns, _) = image.dim();
        let mut walk = Walk::new(rows, columns, seed);
        let mut block = Block::new(Precision::Byte);
        let tissue = Vec::with_capacity(image.area().min(WANTED_PIXELS + BLOCK));
        let mut scan = Scan { tissue, ..Scan::default() };
        let offset = self.white.map(|white| -white.ln() as f32);
        while !scan.is_complete(image.area()) {
            interrupt::check()?;
            let positions = walk.advance();
            scan.masked += probe::gather(image, mask, positions, &mut block);
            let flags = &mut self.classifier.classify(&mut block)[..positions.len()];
            if let Some(ink) = &self.ink {
                let stained = classes::count(flags, STAINED);
                for (flags, &position) in flags.iter_mut().zip(positions) {
                    *flags &= if ink.covers(position) { PADDING } else { u8::MAX };
                }
                scan.inked += stained - classes::count(flags, STAINED);
            }
            if scan.navy.len() < NAVY_PLACES && classes::count(flags, NAVY) > 0 {
                let navy = positions.iter().zip(&*flags).filter(|(_, flags)| *flags & NAVY != 0);
                scan.navy.extend(navy.map(|(position, _)| position));
            }
            scan.add(&block, flags, offset);
        }
        Ok(scan)
    }
}

impl Scan {
    /// Keeps the tissue of `block`, as density against full scale: `offset` more than it has.
    fn add(&mut self, block: &Block, flags: &[u8], offset: [f32; 3]) {
        self.padding += classes::count(flags, PADDING);
        self.stained += classes::count(flags, STAINED);
        self.pen_colored += classes::count(flags, COLORED_PEN | DARK_PEN);
        // Listing every pixel, and moving on only after tissue, takes no branch.
        let (mut kept, mut count) = ([0_u16; BLOCK], 0);
        for (index, flags) in flags.iter().enumerate() {
            kept[count % BLOCK] = index as u16;
            count += usize::from(flags & MEASURABLE != 0);
        }
        let first = self.visited as f32;
        self.tissue.extend(kept[..count].iter().map(|&index| Entry {
            key: first + f32::from(index),
            value: each!(c => block.planes[c][usize::from(index) % BLOCK] + offset[c]),
        }));
        self.visited += flags.len();
    }

    fn is_complete(&self, area: usize) -> bool {
        let found = self.tissue.len();
        let wanted = if self.visited < PATIENCE { WANTED_PIXELS } else { WANTED_PIXELS / 2 };
        let is_covered = self.visited >= area / LEAST_COVERAGE;
        self.visited == area
            || found >= MOST_PIXELS
            || (is_covered && (found >= wanted || self.is_dust(area)))
    }

    /// Whether the little that looks like tissue is only dirt or ink.
    fn is_dust(&self, area: usize) -> bool {
        let (found, allowed) = (self.tissue.len() as f64, self.visited - self.masked);
        let pixels = found * area as f64 / self.visited as f64;
        let share = found / allowed as f64;
        // The edge of a coverslip or a bubble is too thin to count as a pen mark.
        let is_grey_line = share < 0.1 && 4 * self.pen_colored > self.stained;
        // Gaps in a broad mark are still tinted by it.
        let is_remnant = 20 * self.stained < self.inked;
        allowed >= WANTED_PIXELS
            && pixels < DUST_PIXELS
            && (share < DUST_SHARE || is_grey_line || is_remnant)
    }

    /// A number in 0..1 that differs between images, even if their `index` does not.
    fn phase(&self, index: u64) -> f32 {
        let samples = self.tissue.iter().take(16).map(|entry| u64::from(entry.value[1].to_bits()));
        let bits =
            samples.fold(probe::scramble(!index), |bits, sample| probe::scramble(bits ^ sample));
        ((bits >> 41) as f32 + 0.5) / (1 << 23) as f32
    }

    fn into_reservoir(mut self, area: usize, phase: f32) -> Reservoir {
        if self.is_dust(area) {
            return Reservoir::default();
        }
        let per_pixel = (area as f32).recip();
        for entry in &mut self.tissue {
            entry.key = (entry.key + phase) * per_pixel;
        }
        Reservoir::new(self.tissue, self.visited as f32 * per_pixel, MOST_PIXELS)
    }
}
