//! Finds pen marks.
//!
//! Single pixels of tissue can have a pen's colour, and tissue under a pen can have a stain's. So
//! a mark is a long, connected patch of pen colour, together with its edge. Navy pen has
//! the colour of nuclei, and counts only where it is broad and has no gaps.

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
        for &cell in &marks {
            pen.cells[cell] |= MARKED;
        }
        if marks.iter().any(|&cell| pen.cells[cell] & COLORED_PEN != 0) {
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
        for (y, row) in cells.chunks_exact_mut(width).skip(1).take(height - 2).enumerate() {
            for (part, flags) in row[1..width - 1].chunks_mut(BLOCK).enumerate() {
                let xs = part * BLOCK..part * BLOCK + flags.len();
                positions.clear();
                positions.extend(xs.map(|x| (middle(y, rows), middle(x, columns))));
                field.gather(&positions, &mut block);
                for (flags, class) in flags.iter_mut().zip(classes::classify(field.test, &block)) {
                    *flags = class & !VISITED | INSIDE;
                }
                if let Some(mask) = field.mask {
                    for (flags, &position) in flags.iter_mut().zip(&positions) {
                        *flags = if mask[position] { *flags } else { INSIDE };
                    }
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

    /// The cells of the connected patches of pen colour that are long enough to be marks.
    fn long_patches(&mut self, dark_length: usize) -> Vec<usize> {
        let mut marks = Vec::new();
        for seed in 0..self.cells.len() {
            if self.cells[seed] & (COLORED_PEN | DARK_PEN) == 0 || self.cells[seed] & VISITED != 0 {
                continue;
            }
            let first = marks.len();
            self.cells[seed] |= VISITED;
            marks.push(seed);
            let mut next = first;
            while let Some(&cell) = marks.get(next) {
                next += 1;
                for neighbor in self.neighbors(cell) {
                    // The core of a black stroke can be as dark as padding.
                    let flags = self.cells[neighbor];
                    if flags & (COLORED_PEN | DARK_PEN | PADDING) != 0 && flags & VISITED == 0 {
                        self.cells[neighbor] |= VISITED;
                        marks.push(neighbor);
                    }
                }
            }
            let patch = &marks[first..];
            let colored = patch.iter().filter(|&&cell| self.cells[cell] & COLORED_PEN != 0).count();
            let length = if 2 * colored > patch.len() { COLORED_LENGTH } else { dark_length };
            if self.extent(patch) < (length >> self.shift).max(6) || self.is_ragged(patch) {
                marks.truncate(first);
            }
        }
        marks
    }

    /// Whether `patch` is full of gaps, as a sheet of nuclei is, where pen is smooth.
    fn is_ragged(&self, patch: &[usize]) -> bool {
        let is_inner = |&&cell: &&usize| {
            self.neighbors(cell).iter().all(|&other| self.cells[other] & VISITED != 0)
        };
        let length = self.extent(patch);
        // Each cell of its length may have a few on its two edges.
        patch.len() - patch.iter().filter(is_inner).count()
            > patch.len() / 2 + EDGE_PER_LENGTH * length
    }

    /// The longer side of the box around `patch`, in cells.
    fn extent(&self, patch: &[usize]) -> usize {
        let (mut low, mut high) = ([usize::MAX; 2], [0; 2]);
        for &cell in patch {
            for (axis, place) in [cell / self.width, cell % self.width].into_iter().enumerate() {
                (low[axis], high[axis]) = (low[axis].min(place), high[axis].max(place));
            }
        }
        (high[0] - low[0]).max(high[1] - low[1]) + 1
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

    fn neighbors(&self, cell: usize) -> [usize; 8] {
        let (above, below) = (cell - self.width, cell + self.width);
        [above - 1, above, above + 1, cell - 1, cell + 1, below - 1, below, below + 1]
    }
}
