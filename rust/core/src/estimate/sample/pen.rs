//! Finds pen marks.
//!
//! Single pixels of tissue can have a pen's colour, and tissue under a pen can have a stain's. So
//! a mark is a long, connected patch of pen colour, together with its edge. Navy pen has
//! the colour of nuclei, and counts only where it is broad and has no gaps.

use std::ops::Range;

use super::classes::{self, COLORED_PEN, DARK_PEN, NAVY, PADDING, PEN_EDGE, STAINED, TISSUE};
use super::probe::Position;
use super::survey::Field;
use crate::pixels::{BLOCK, Block};
use crate::simd::{Precision, vectorized};

/// The image is probed on a grid of at most about this many cells.
const MOST_CELLS: usize = 1 << 17;
/// The least length of a green or blue mark in pixels; specks of that colour are shorter.
const COLORED_LENGTH: usize = 24;
/// That of a dark mark, unless it crosses half of the image. It is longer than a nucleus, which
/// hematoxylin and DAB together can turn grey.
const DARK_LENGTH: usize = 64;
/// How many cells a mark spreads through the colours of its edge, and then through any colour.
const EDGE_CELLS: usize = 16;
const MARGIN_CELLS: usize = 2;

/// The cells on the edges of a winding stroke, for each cell of its length.
const EDGE_PER_LENGTH: usize = 3;

/// Half the least width of a navy mark, in pixels. Crowded nuclei leave gaps closer than that.
const NAVY_RADIUS: usize = 12;

/// Flags of cells, beside those of their colour. Two take the place of ones that are unused.
const INSIDE: u8 = STAINED;
const VISITED: u8 = TISSUE;
const MARKED: u8 = 1 << 7;

/// Cells side by side in one row.
type Run = Range<usize>;

/// Where an image is under pen, on a grid of square cells.
#[derive(Clone, Debug)]
pub struct PenMarks {
    /// A cell's side is two to this power.
    shift: u32,
    /// Cells in a row, with one at each end that lies outside the image.
    width: usize,
    /// Flags, row by row. The border has none, which stops every search.
    cells: Vec<u8>,
}

impl PenMarks {
    /// The marks in `field`, if it has any.
    pub fn find(field: &Field<'_, '_>) -> Option<Self> {
        let mut pen = Self::probe(field);
        let (rows, columns, _) = field.image.dim();
        let dark_length = (rows.min(columns) / 2).clamp(COLORED_LENGTH, DARK_LENGTH);
        pen.take_solid_navy_for_pen();
        let marks = pen.long_patches(dark_length);
        if marks.is_empty() {
            return None;
        }
        for run in &marks {
            for flags in &mut pen.cells[run.clone()] {
                *flags |= MARKED;
            }
        }
        if pen.count(&marks, COLORED_PEN) > 0 {
            // With a pen about, its specks are marked too; but dark ones may be inside nuclei.
            for flags in &mut pen.cells {
                *flags |= if *flags & (COLORED_PEN | DARK_PEN) == COLORED_PEN { MARKED } else { 0 };
            }
        }
        pen.spread(EDGE_CELLS, PEN_EDGE | DARK_PEN | NAVY);
        pen.spread(MARGIN_CELLS, INSIDE);
        Some(pen)
    }

    /// Whether one of the first few `places` is amid navy, which is far quicker to see than marks.
    pub fn is_navy_about(field: &Field<'_, '_>, places: &[Position]) -> bool {
        const SIDE: usize = 4;
        let (rows, columns, _) = field.image.dim();
        let along = |middle: usize, step: usize, len: usize| {
            (middle + step * 2 * NAVY_RADIUS / (SIDE - 1)).saturating_sub(NAVY_RADIUS).min(len - 1)
        };
        let around = |&(row, column): &Position| {
            (0..SIDE * SIDE)
                .map(move |i| (along(row, i / SIDE, rows), along(column, i % SIDE, columns)))
        };
        let positions: Vec<_> = places.iter().flat_map(around).take(BLOCK).collect();
        let mut block = Block::new(Precision::Byte);
        field.gather(&positions, &mut block);
        let flags = &classes::classify(field.test, &block)[..positions.len()];
        flags
            .chunks(SIDE * SIDE)
            .any(|flags| flags.iter().all(|flags| flags & (NAVY | PADDING) != 0))
    }

    /// Whether a pixel is under pen.
    #[inline]
    pub fn covers(&self, (row, column): Position) -> bool {
        self.cells[((row >> self.shift) + 1) * self.width + (column >> self.shift) + 1] & MARKED
            != 0
    }

    /// Clears the marked pixels in the `mask` of one `row`.
    pub fn clear(&self, row: usize, mask: &mut [bool]) {
        let cells = &self.cells[((row >> self.shift) + 1) * self.width + 1..][..self.width - 2];
        let mut column = 0;
        for run in cells.chunk_by(|a, b| (a ^ b) & MARKED == 0) {
            let end = mask.len().min(column + (run.len() << self.shift));
            if run[0] & MARKED != 0 {
                mask[column..end].fill(false);
            }
            column = end;
        }
    }

    /// Classifies the middle pixel of each cell.
    fn probe(field: &Field<'_, '_>) -> Self {
        let (rows, columns, _) = field.image.dim();
        let mut shift = 1;
        while rows.div_ceil(1 << shift) * columns.div_ceil(1 << shift) > MOST_CELLS {
            shift += 1;
        }
        let side = 1 << shift;
        let (height, width) = (rows.div_ceil(side) + 2, columns.div_ceil(side) + 2);
        let middle = |cell: usize, end: usize| (cell * side + side / 2).min(end - 1);

        let mut cells = vec![0; height * width];
        let (mut block, mut positions) = (Block::new(Precision::Byte), Vec::new());
        let xs: Vec<_> = (0..width - 2).map(|x| middle(x, columns)).collect();
        // Short rows share a block, and long ones are split.
        let band = (BLOCK / xs.len()).max(1);
        let inner = &mut cells[width..(height - 1) * width];
        for (number, cells) in inner.chunks_mut(band * width).enumerate() {
            for (part, xs) in xs.chunks(BLOCK).enumerate() {
                positions.clear();
                for y in (0..cells.len() / width).map(|y| middle(number * band + y, rows)) {
                    positions.extend(xs.iter().map(|&x| (y, x)));
                }
                field.gather(&positions, &mut block);
                let mut found =
                    classes::classify(field.test, &block).map(|class| class & !VISITED | INSIDE);
                if let Some(mask) = field.mask {
                    for (flags, &position) in found.iter_mut().zip(&positions) {
                        *flags = if mask[position] { *flags } else { INSIDE };
                    }
                }
                for (row, found) in cells.chunks_exact_mut(width).zip(found.chunks(xs.len())) {
                    row[1 + part * BLOCK..][..xs.len()].copy_from_slice(found);
                }
            }
        }
        Self { shift, width, cells }
    }

    /// Gives the colour of dark pen to navy cells that have no gap near them.
    fn take_solid_navy_for_pen(&mut self) {
        for flags in &mut self.cells {
            *flags |= if *flags & (NAVY | PADDING) == 0 { MARKED } else { 0 };
        }
        self.spread((NAVY_RADIUS >> self.shift).max(2), INSIDE);
        for flags in &mut self.cells {
            *flags |= if *flags & (NAVY | MARKED) == NAVY { DARK_PEN } else { 0 };
            *flags &= !MARKED;
        }
    }

    /// The connected patches of pen colour that are long enough to be marks.
    fn long_patches(&mut self, dark_length: usize) -> Vec<Run> {
        let is_seed = |&flags: &u8| flags & (COLORED_PEN | DARK_PEN) != 0 && flags & VISITED == 0;
        let (mut marks, mut seed) = (Vec::new(), 0);
        while let Some(skipped) = self.cells[seed..].iter().position(is_seed) {
            seed += skipped;
            let first = marks.len();
            self.flood(seed, &mut marks);
            let patch = &marks[first..];
            let (area, extent) = (self.count(patch, VISITED), self.extent(patch));
            let is_colored = 2 * self.count(patch, COLORED_PEN) > area;
            let length = if is_colored { COLORED_LENGTH } else { dark_length };
            // A sheet of nuclei is full of gaps, where pen is smooth.
            let is_ragged = || area - self.inner_cells(patch) > area / 2 + EDGE_PER_LENGTH * extent;
            if extent < (length >> self.shift).max(6) || is_ragged() {
                marks.truncate(first);
            }
        }
        marks
    }

    /// Visits the patch around `seed`, and adds it to `runs`.
    fn flood(&mut self, seed: usize, runs: &mut Vec<Run>) {
        // The core of a black stroke can be as dark as padding.
        let is_open =
            |flags: &u8| flags & (COLORED_PEN | DARK_PEN | PADDING) != 0 && flags & VISITED == 0;
        let visit = |cells: &mut [u8], cell: usize| {
            let start = cell - cells[..cell].iter().rev().take_while(|x| is_open(x)).count();
            let end = cell + cells[cell..].iter().take_while(|x| is_open(x)).count();
            for flags in &mut cells[start..end] {
                *flags |= VISITED;
            }
            start..end
        };
        let mut next = runs.len();
        runs.push(visit(&mut self.cells, seed));
        while let Some(run) = runs.get(next).cloned() {
            next += 1;
            for mut cell in [run.start - self.width - 1, run.start + self.width - 1] {
                let end = cell + run.len() + 2;
                while let Some(skipped) = self.cells[cell..end].iter().position(is_open) {
                    let found = visit(&mut self.cells, cell + skipped);
                    cell = found.end.min(end);
                    runs.push(found);
                }
            }
        }
    }

    /// How many cells of `patch` have this `flag`.
    fn count(&self, patch: &[Run], flag: u8) -> usize {
        let parts = patch.iter().flat_map(|run| self.cells[run.clone()].chunks(BLOCK));
        parts.map(|cells| classes::count(cells, flag)).sum()
    }

    /// How many cells of `patch` have all their neighbours in it.
    fn inner_cells(&self, patch: &[Run]) -> usize {
        let of_run = |run: &Run| {
            let [above, below] = [run.start - self.width, run.start + self.width]
                .map(|start| &self.cells[start..][..run.len()]);
            let is_inner =
                |x: usize| (0..3).fold(VISITED, |all, k| all & above[x + k] & below[x + k]) != 0;
            (0..run.len().saturating_sub(2)).filter(|&x| is_inner(x)).count()
        };
        patch.iter().map(of_run).sum()
    }

    /// The longer side of the box around `patch`, in cells.
    fn extent(&self, patch: &[Run]) -> usize {
        let (mut low, mut high) = ([usize::MAX; 2], [0; 2]);
        for run in patch {
            let (row, column) = (run.start / self.width, run.start % self.width);
            low = [low[0].min(row), low[1].min(column)];
            high = [high[0].max(row + 1), high[1].max(column + run.len())];
        }
        (high[0] - low[0]).max(high[1] - low[1])
    }

    /// Grows the marks by so many `steps`, into the cells that have one of the `passable` flags.
    fn spread(&mut self, steps: usize, passable: u8) {
        let (width, cells) = (self.width, &mut self.cells);
        let mut columns = vec![0; cells.len() - 2 * width];
        vectorized!(_simd => {
            for _ in 0..steps {
                let rows = cells.iter().zip(&cells[width..]).zip(&cells[2 * width..]);
                for (column, ((above, own), below)) in columns.iter_mut().zip(rows) {
                    *column = above | own | below;
                }
                let around = columns.iter().zip(&columns[1..]).zip(&columns[2..]);
                for (flags, ((left, own), right)) in cells[width + 1..].iter_mut().zip(around) {
                    *flags |= (left | own | right) & if *flags & passable == 0 { 0 } else { MARKED };
                }
            }
        });
    }
}
