//! What a pixel's colour cannot tell, and its surroundings can.
//!
//! Hematoxylin and DAB together are grey, enough DAB is black, and navy pen has the colour of
//! nuclei. So a black patch is chromogen if it is ringed by dense chromogen. Any other is foreign,
//! as pen is, and so is the slope of density that runs down from either: its blurred rim.

use std::collections::VecDeque;

use ndarray::{Array2, s};

use crate::estimate::{Options, Stainings, Survey, TissueTest};
use crate::math::linalg::{self, Vec3};
use crate::pixels::{BLOCK, Block, Image, Pipeline, Sample, typed};
use crate::runtime::{interrupt, memory, parallel};
use crate::simd::{Precision, ROUNDER, vectorized};
use crate::{Profile, Result};

/// The verdict on a pixel that is neither tissue nor glass, whatever its colour.
pub const FOREIGN: u8 = 1;
/// That on a pixel that is black with chromogen. All others have zero, and go by their colour.
pub const CHROMOGEN: u8 = 2;

/// Black has this density in every channel, and pen in red.
const DARK: f32 = 1.3;
/// A pixel vouches for black beside it as its hue goes from grey (0) to the chromogen's (1)...
const VOUCHING_HUE: (f32, f32) = (0.05, 0.25);
/// ...and as its mean density nears black.
const VOUCHING_DENSITY: (f32, f32) = (0.6, 1.2);
/// Each side of a patch's edge vouches for so many pixels, so that padding cannot be vouched for.
const REACH: i64 = 64;
/// Red density is kept in steps of one over this.
const LEVELS: f32 = 40.0;
/// A rim falls by this many levels from pixel to pixel, for at most so many pixels.
const RIM: (u8, usize) = (4, 12);
/// Black is looked for in one of so many rows. What is thinner has no rim to speak of.
const ROW_STEP: isize = 4;
/// No pen mark has fewer pixels in those rows.
const LEAST_PEN: u64 = 64;

/// A pixel's red level in the low byte; in the high one its vote from 0 to [`FULL_VOTE`] and the flags below.
type Cell = u16;
const FULL_VOTE: u8 = 63;
const BLACK: u8 = 1 << 6;
/// It is pen, if it lies in a pen mark.
const PEN_COLORED: u8 = 1 << 7;

/// Reviews the images of one slide.
#[derive(Clone)]
pub(super) struct Reviewer {
    to_density: Pipeline,
    judge: Judge,
    pen_options: Options,
}

#[derive(Clone, Copy)]
struct Judge {
    tissue: TissueTest,
    /// Its product with a density is 0 for grey, and the mean density for pure chromogen.
    hue: [f32; 3],
}

impl Reviewer {
    pub fn new(source: &Profile, stains: &Profile, to_density: Pipeline) -> Result<Self> {
        let chromogen = (0..3).find(|&stain| stains.is_chromogen(stain));
        let hue = chromogen.map_or([0.0; 3], |stain| hue_reader(stains.vectors.rows()[stain]));
        let stainings = Stainings::new(&[(stains.vectors, stains.roles)])?;
        Ok(Self {
            to_density,
            judge: Judge { tissue: TissueTest::of(source), hue },
            pen_options: Options { stainings, white: Some(source.white), least_sample: 0 },
        })
    }

    pub fn review(&self, image: Image<'_>) -> Result<Option<Array2<u8>>> {
        let [black, cold] = self.glance(image)?;
        let survey = (cold >= LEAST_PEN).then(|| Survey::of(image, None, &self.pen_options, 0));
        let pen = survey.transpose()?.filter(Survey::has_pen);
        if black == 0 && pen.is_none() {
            return Ok(None);
        }
        let (rows, columns, _) = image.dim();
        let mut verdicts = memory::zeros(image.area())?;
        let grid = Grid { cells: self.cells(image)?, columns };
        let mut edge = grid.judge_black(&mut verdicts)?;
        if let Some(survey) = pen {
            let is_clear = survey.usable_mask(image)?;
            let is_clear = is_clear.as_slice().expect("the mask is new");
            grid.judge_pen(is_clear, &mut verdicts, &mut edge);
        }
        grid.add_rims(edge, &mut verdicts);
        Ok(Some(Array2::from_shape_vec((rows, columns), verdicts).expect("one for each pixel")))
    }

    /// How many pixels of some rows are black, and how many are cold enough for pen.
    fn glance(&self, image: Image<'_>) -> Result<[u64; 2]> {
        let rows =
            typed!(Image, image, view => Sample::image(view.slice_move(s![..;ROW_STEP, .., ..])));
        let (judge, has_alpha) = (self.judge, image.dim().2 == 4);
        let add = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
        let visit = |counts: &mut [u64; 2], _, block: &mut Block| {
            *counts = add(*counts, judge.count(block, has_alpha));
        };
        let strips = self.to_density.fold(rows, Precision::Byte, || [0; 2], visit)?;
        Ok(strips.into_iter().fold([0; 2], add))
    }

    fn cells(&self, image: Image<'_>) -> Result<Vec<Cell>> {
        let (judge, (_, columns, channels)) = (self.judge, image.dim());
        let mut cells = memory::zeros(image.area())?;
        let parts = cells.chunks_mut(image.strip_rows() * columns);
        parallel::map(image.strips().zip(parts), 2 * image.area(), |((_, strip), part)| {
            self.to_density.each_block(strip, Precision::Byte, &mut |start, block| {
                judge.describe(block, channels == 4, &mut part[start..][..block.len]);
            })
        })?;
        Ok(cells)
    }
}

fn hue_reader(vector: Vec3) -> [f32; 3] {
    let mean = vector.iter().sum::<f64>() / 3.0;
    let chroma = vector.map(|density| density - mean);
    chroma.map(|each| (each * mean / linalg::dot(chroma, chroma).max(1e-6)) as f32)
}

#[allow(clippy::needless_bitwise_bool, reason = "branches would stop the vectoriser")]
impl Judge {
    #[inline(always)]
    fn is_black(self, [r, g, b]: [f32; 3]) -> bool {
        (r > DARK) & (g > DARK) & (b > DARK) & !self.tissue.is_tissue([r, g, b])
    }

    fn count(self, block: &Block, has_alpha: bool) -> [u64; 2] {
        let (len, [r, g, b, alpha]) = (block.len, &block.planes);
        vectorized!(_simd => {
            let (judge, mut black, mut cold) = (self, 0_u32, 0_u32);
            for i in 0..len.min(BLOCK) {
                let is_dark = (!has_alpha | (alpha[i] > 0.0)) & (r[i] > DARK);
                black += u32::from(is_dark & judge.is_black([r[i], g[i], b[i]]));
                cold += u32::from(is_dark & (b[i] < r[i]));
            }
            [black.into(), cold.into()]
        })
    }

    fn describe(self, block: &Block, has_alpha: bool, cells: &mut [Cell]) {
        let byte = |value: f32| (value + ROUNDER).to_bits() & 0xff;
        let ramp = |value: f32, (low, high): (f32, f32)| {
            ((value - low) * (high - low).recip()).clamp(0.0, 1.0)
        };
        let [r, g, b, alpha] = &block.planes;
        vectorized!(_simd => {
            // Cells as wide as the floats keep the work in whole vectors.
            let (judge, [x, y, z], mut wide) = (self, self.hue, [0_u32; BLOCK]);
            for i in 0..cells.len().min(BLOCK) {
                let (od @ [r, g, b], is_visible) = ([r[i], g[i], b[i]], !has_alpha | (alpha[i] > 0.0));
                let mean = ((r + g + b) * (1.0 / 3.0)).clamp(0.01, 99.0);
                let hue = ramp((r * x + g * y + b * z) / mean, VOUCHING_HUE);
                let vote = byte(hue * ramp(mean, VOUCHING_DENSITY) * f32::from(FULL_VOTE));
                let is_pen_colored = (hue < 0.5) & ((r > DARK) | ((r > 0.2) & !judge.tissue.is_tissue(od)));
                let flags = vote
                    | (u32::from(judge.is_black(od)) * u32::from(BLACK))
                    | (u32::from(is_pen_colored) * u32::from(PEN_COLORED));
                let both = byte((r * LEVELS).clamp(0.0, 255.0)) | flags << 8;
                wide[i] = if is_visible { both } else { 0 };
            }
            for (cell, wide) in cells.iter_mut().zip(wide) {
                *cell = wide as u16;
            }
        });
    }
}

/// The cells of an image, row by row.
struct Grid {
    cells: Vec<Cell>,
    columns: usize,
}

impl Grid {
    fn has(&self, at: usize, flag: u8) -> bool {
        (self.cells[at] >> 8) as u8 & flag != 0
    }

    fn level(&self, at: usize) -> u8 {
        self.cells[at] as u8
    }

    fn vote(&self, at: usize) -> u8 {
        (self.cells[at] >> 8) as u8 & FULL_VOTE
    }

    /// The pixels that share a side with one.
    #[inline(always)]
    fn sides(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        let (column, below) = (at % self.columns, at + self.columns);
        let left = (column > 0).then(|| at - 1);
        let right = (column + 1 < self.columns).then_some(at + 1);
        let below = (below < self.cells.len()).then_some(below);
        [at.checked_sub(self.columns), left, right, below].into_iter().flatten()
    }

    /// A pixel and those that touch it.
    #[inline(always)]
    fn around(&self, at: usize) -> impl Iterator<Item = usize> + use<> {
        let (columns, len, column) = (self.columns, self.cells.len(), at % self.columns);
        let (left, right) = (usize::from(column > 0), usize::from(column + 1 < columns));
        let middles = [at.wrapping_sub(columns), at, at + columns].into_iter();
        middles
            .filter(move |&middle| middle < len)
            .flat_map(move |middle| middle - left..middle + right + 1)
    }

    /// The pixels that have `flag`, beside one that has not; roughly so at the image's edge, which
    /// has no rim.
    fn edges_of(&self, flag: u8) -> Vec<usize> {
        const RUN: usize = 32;
        let (cells, flag, mut edges) = (&self.cells[..], Cell::from(flag) << 8, Vec::new());
        let is_edge = |at: usize| {
            let sides =
                [at.wrapping_sub(self.columns), at.wrapping_sub(1), at + 1, at + self.columns];
            cells[at] & flag != 0
                && sides.iter().any(|&side| cells.get(side).is_some_and(|cell| cell & flag == 0))
        };
        // Most runs lie wholly outside or well inside.
        let run = |start: usize| cells.get(start..).and_then(<[Cell]>::first_chunk::<RUN>);
        let has_none = |run: &[Cell; RUN]| run.iter().fold(0, |any, cell| any | cell) & flag == 0;
        let has_all = |run: &[Cell; RUN]| run.iter().fold(flag, |all, cell| all & cell) != 0;
        for start in (0..cells.len()).step_by(RUN) {
            let around = [
                start.wrapping_sub(self.columns),
                start.wrapping_sub(1),
                start + 1,
                start + self.columns,
            ];
            if !run(start).is_some_and(has_none)
                && !around.iter().all(|&start| run(start).is_some_and(has_all))
            {
                edges.extend((start..cells.len().min(start + RUN)).filter(|&at| is_edge(at)));
            }
        }
        edges
    }

    /// Finds the black that is chromogen, and returns the edges of the rest.
    fn judge_black(&self, verdicts: &mut [u8]) -> Result<Vec<usize>> {
        let mut edge = self.edges_of(BLACK);
        let is_vouched = |side| !self.has(side, BLACK) && self.vote(side) > FULL_VOTE / 2;
        for &at in &edge {
            if verdicts[at] == 0 && self.sides(at).any(is_vouched) {
                interrupt::check()?;
                self.put_to_vote(at, verdicts);
            }
        }
        edge.retain(|&at| verdicts[at] != CHROMOGEN);
        Ok(edge)
    }

    /// Makes foreign what has pen's colour within the marks, and adds its edges to `edge`.
    #[allow(clippy::needless_bitwise_bool, reason = "branches would stop the vectoriser")]
    fn judge_pen(&self, is_clear: &[bool], verdicts: &mut [u8], edge: &mut Vec<usize>) {
        edge.extend(
            self.edges_of(PEN_COLORED).into_iter().filter(|&at| !is_clear[at] && verdicts[at] == 0),
        );
        for ((verdict, &is_clear), cell) in verdicts.iter_mut().zip(is_clear).zip(&self.cells) {
            let is_pen = !is_clear & ((cell >> 8) as u8 & PEN_COLORED != 0) & (*verdict == 0);
            *verdict = if is_pen { FOREIGN } else { *verdict };
        }
    }

    /// Lets the edge of the black patch at `seed` say what it is. The image's edge says no.
    fn put_to_vote(&self, seed: usize, verdicts: &mut [u8]) {
        let (mut area, mut inner_sides, mut votes) = (0, 0, 0);
        self.flood(seed, verdicts, FOREIGN, |at| {
            area += 1;
            for side in self.sides(at) {
                if self.has(side, BLACK) {
                    inner_sides += 1;
                } else {
                    votes += i64::from(self.vote(side));
                }
            }
        });
        let edge: i64 = 4 * area - inner_sides;
        if 2 * REACH * votes > i64::from(FULL_VOTE) * (REACH * edge + 2 * area) {
            self.flood(seed, verdicts, CHROMOGEN, |_| ());
        }
    }

    /// Gives `verdict` to the black patch at `seed`, and shows each of its pixels to `visit`.
    fn flood(&self, seed: usize, verdicts: &mut [u8], verdict: u8, mut visit: impl FnMut(usize)) {
        let mut queue = VecDeque::from([seed]);
        verdicts[seed] = verdict;
        while let Some(at) = queue.pop_front() {
            visit(at);
            for side in self.sides(at) {
                if self.has(side, BLACK) && verdicts[side] != verdict {
                    verdicts[side] = verdict;
                    queue.push_back(side);
                }
            }
        }
    }

    /// Makes foreign what lies on a slope down from `edge`. A sharp edge has no such slope,
    /// and dense chromogen ends it.
    fn add_rims(&self, mut edge: Vec<usize>, verdicts: &mut [u8]) {
        let is_below =
            |at: usize, above: usize| self.level(at).saturating_add(RIM.0) <= self.level(above);
        for _ in 0..RIM.1 {
            for above in std::mem::take(&mut edge) {
                for at in self.around(above) {
                    if verdicts[at] == 0
                        && self.vote(at) <= FULL_VOTE / 2
                        && is_below(at, above)
                        && self.around(at).any(|next| is_below(next, at))
                    {
                        verdicts[at] = FOREIGN;
                        edge.push(at);
                    }
                }
            }
        }
    }
}
