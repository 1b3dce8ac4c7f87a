//! One look at one image: its light, its pen marks, and a sample of its tissue.

use ndarray::Array2;

use super::classes::{self, COLORED_PEN, DARK_PEN, NAVY, PADDING, STAINED, TISSUE};
use super::pen::PenMarks;
use super::probe::{self, Position, Walk};
use super::summary::{Entry, MOST_PIXELS, Reservoir};
use super::tissue::{self, LEAST_DENSITY, TissueTest, flags_of};
use super::window::Window;
use super::{Mask, Options, Summary, glass};
use crate::pixels::bits;
use crate::pixels::{BLOCK, Block, Image, Pipeline};
use crate::runtime::{interrupt, memory, parallel};
use crate::simd::{Precision, each};
use crate::{Error, Profile, Result};

/// An image gives so many tissue pixels for each pixel of its side, up to the second number.
const SAMPLE_SIZE: (usize, usize) = (7, 4096);
/// After so many times as many probes, half of them will do.
const PATIENCE: usize = 4;
/// An image is only called blank once one pixel in so many has been probed.
const LEAST_COVERAGE: usize = 16;
/// Pen marks are looked for if this share of the stained pixels has their colour.
const SUSPICIOUS_SHARE: f64 = 0.004;
/// They are also looked for if one of so many navy pixels is amid others.
const NAVY_PLACES: usize = 32;
/// Less than this share of an image is dirt, unless it is more than so many pixels.
const DUST_SHARE: f64 = 0.003;
const DUST_PIXELS: f64 = 4096.0;

/// The part of an image that is probed, and how its pixels are judged.
pub(super) struct Field<'a, 'm> {
    pub image: Image<'a>,
    pub mask: Mask<'m>,
    pub white: [f32; 3],
    /// The full scale of the data.
    pub scale: f32,
    pub test: TissueTest,
}

impl Field<'_, '_> {
    /// Fills `block` with the densities at `positions`, and returns how many of them are masked.
    pub fn gather(&self, positions: &[Position], block: &mut Block) -> usize {
        probe::gather(self.image, self.mask, positions, self.white, block)
    }
}

/// What probing one image found.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Its part in an estimate.
    pub summary: Summary,
    /// The image's own white point, or the one that was given.
    white: [f32; 3],
    test: TissueTest,
    window: Window,
    /// The pen marks within the window.
    pen: Option<PenMarks>,
}

/// What a walk over the image has met.
#[derive(Default)]
struct Scan {
    tissue: Vec<Entry>,
    visited: usize,
    masked: usize,
    stained: usize,
    pen_colored: usize,
    under_pen: usize,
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
        let light = seeks_glass.then(|| glass::find(image, mask, index, scale));
        let given = options.white.map(|white| depth.white(white).map(|value| value as f32));
        let white = given
            .or(light.map(|light| light.white.map(|share| share * scale)))
            .unwrap_or([scale; 3]);
        let expected = options.stainings.all().iter().map(|staining| &staining.vectors);
        let test = TissueTest::new(expected, light.map_or(LEAST_DENSITY, |light| light.shading));
        let field = Field { image, mask, white, scale, test };

        let wanted =
            (SAMPLE_SIZE.0 * image.area().isqrt()).min(SAMPLE_SIZE.1).max(options.least_sample);
        let (mut scan, mut pen) = (Scan::of(&field, None, wanted, index)?, None);
        if scan.pen_colored as f64 > SUSPICIOUS_SHARE * scan.stained as f64
            || (!scan.navy.is_empty() && PenMarks::is_navy_about(&field, &scan.navy))
        {
            pen = PenMarks::find(&field);
        }
        if pen.is_some() {
            scan = Scan::of(&field, pen.as_ref(), wanted, index)?;
        }
        let limit = test
            .limit
            .max(tissue::limit_beside(scan.mean_density(white.map(|white| white / scale))));
        let phase = scan.phase(index);
        let summary =
            Summary::new(scan.into_reservoir(image.area(), phase), light, depth, areas, phase);
        Ok(Self { summary, white, test: TissueTest { limit, ..test }, window, pen })
    }

    /// A survey that looks at nothing: it judges each pixel of `image` by its colour and `profile`.
    pub fn by_profile(image: Image<'_>, profile: &Profile) -> Self {
        let depth = bits::of_image(image, None, Some(profile.white), profile.bits);
        let white = depth.white(profile.white).map(|value| value as f32);
        let (test, window) = (TissueTest::of(profile), Window::of(image, None));
        Self { summary: Summary::default(), white, test, window, pen: None }
    }

    /// Whether the probes met pen marks.
    pub fn has_pen(&self) -> bool {
        self.pen.is_some()
    }

    /// False on the pen marks of the surveyed `image`.
    pub fn usable_mask(&self, image: Image<'_>) -> Result<Array2<bool>> {
        let (rows, columns, _) = image.dim();
        let mut mask = memory::zeros::<bool>(image.area())?;
        mask.fill(true);
        self.clear_pen(&mut mask, 0, columns);
        Ok(Array2::from_shape_vec((rows, columns), mask)
            .expect("there is one value for each pixel"))
    }

    /// Sets `mask`, row by row, to where the surveyed `image` shows tissue.
    pub fn tissue_mask(&self, image: Image<'_>, mask: &mut [bool]) -> Result<()> {
        let ((_, columns, channels), test) = (image.dim(), self.test);
        let parts = mask.chunks_mut((image.strip_rows() * columns).max(1));
        let decode = Pipeline::identity();
        parallel::map(image.strips().zip(parts), 2 * image.area(), |((top, strip), part)| {
            decode.each_block(strip, Precision::Byte, &mut |start, block| {
                probe::to_density(block, self.white, channels == 4);
                let flags = flags_of(
                    block,
                    #[inline(always)]
                    move |od| test.is_tissue(od).into(),
                );
                for (is_tissue, &flag) in part[start..][..block.len].iter_mut().zip(&flags) {
                    *is_tissue = flag != 0;
                }
            })?;
            self.clear_pen(part, top, columns);
            Ok(())
        })?;
        Ok(())
    }

    /// Clears the pen marks in some rows of a mask, of which the first is row `top`.
    fn clear_pen(&self, rows: &mut [bool], top: usize, columns: usize) {
        let Some(pen) = &self.pen else { return };
        for (row, mask) in rows.chunks_mut(columns).enumerate() {
            if let Some((row, within)) = self.window.locate(top + row) {
                pen.clear(row, &mut mask[within]);
            }
        }
    }
}

impl Scan {
    /// Walks over `field` until there is enough tissue. Its keys are its places in the walk.
    fn of(field: &Field<'_, '_>, pen: Option<&PenMarks>, wanted: usize, seed: u64) -> Result<Self> {
        let ((rows, columns, _), area) = (field.image.dim(), field.image.area());
        let mut scan =
            Self { tissue: Vec::with_capacity(area.min(wanted + BLOCK)), ..Self::default() };
        if area == 0 {
            return Ok(scan);
        }
        let (mut walk, mut block) = (Walk::new(rows, columns, seed), Block::new(Precision::Byte));
        let offset = field.white.map(|white| (field.scale / white).ln());
        while !scan.is_complete(area, wanted) {
            interrupt::check()?;
            let positions = walk.advance();
            scan.masked += field.gather(positions, &mut block);
            let flags = &mut classes::classify(field.test, &block)[..positions.len()];
            if let Some(pen) = pen {
                let stained = classes::count(flags, STAINED);
                for (flags, &position) in flags.iter_mut().zip(positions) {
                    *flags &= if pen.covers(position) { PADDING } else { u8::MAX };
                }
                scan.under_pen += stained - classes::count(flags, STAINED);
            }
            if scan.navy.len() < NAVY_PLACES && classes::count(flags, NAVY) > 0 {
                let navy = positions.iter().zip(&*flags).filter(|(_, flags)| *flags & NAVY != 0);
                scan.navy.extend(navy.map(|(position, _)| position));
            }
            scan.add(&block, flags, offset);
        }
        Ok(scan)
    }

    /// Keeps the tissue of `block`, as density against full scale: `offset` more than it has.
    fn add(&mut self, block: &Block, flags: &[u8], offset: [f32; 3]) {
        self.stained += classes::count(flags, STAINED);
        self.pen_colored += classes::count(flags, COLORED_PEN | DARK_PEN);
        // Listing every pixel, and moving on only after tissue, takes no branch.
        let (mut kept, mut count) = ([0_u16; BLOCK], 0);
        for (index, flags) in flags.iter().enumerate() {
            kept[count % BLOCK] = index as u16;
            count += usize::from(flags & TISSUE != 0);
        }
        let first = self.visited as f32;
        self.tissue.extend(kept[..count].iter().map(|&index| Entry {
            key: first + f32::from(index),
            value: each!(c => block.planes[c][usize::from(index) % BLOCK] + offset[c]),
        }));
        self.visited += flags.len();
    }

    /// The mean of the tissue's density against `white`, over pixels and channels.
    fn mean_density(&self, white: [f32; 3]) -> f64 {
        let offset: f32 = white.map(f32::ln).iter().sum();
        let density = |entry: &Entry| (entry.value.iter().sum::<f32>() + offset) / 3.0;
        let sum: f32 = self.tissue.iter().map(|entry| density(entry).min(tissue::HAZIEST)).sum();
        f64::from(sum) / self.tissue.len().max(1) as f64
    }

    fn is_complete(&self, area: usize, wanted: usize) -> bool {
        let enough = if self.visited < PATIENCE * wanted { wanted } else { wanted / 2 };
        self.visited == area
            || self.tissue.len() >= enough
            || (self.visited >= area / LEAST_COVERAGE && self.is_dust(area))
    }

    /// Whether the little that looks like tissue is only dirt or pen.
    fn is_dust(&self, area: usize) -> bool {
        let (found, allowed) = (self.tissue.len() as f64, self.visited - self.masked);
        let pixels = found * area as f64 / self.visited as f64;
        let share = found / allowed as f64;
        // The edge of a coverslip or a bubble is too thin to count as a pen mark.
        let is_grey_line = share < 0.1 && 4 * (self.pen_colored + self.under_pen) > self.stained;
        // Gaps in a broad mark are still tinted by it.
        let is_remnant = 20 * self.stained < self.under_pen;
        allowed as f64 >= DUST_PIXELS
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
        if area == 0 || self.is_dust(area) {
            return Reservoir::default();
        }
        let per_pixel = (area as f32).recip();
        for entry in &mut self.tissue {
            entry.key = (entry.key + phase) * per_pixel;
        }
        Reservoir::new(self.tissue, self.visited as f32 * per_pixel, MOST_PIXELS)
    }
}
