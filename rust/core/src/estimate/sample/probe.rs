//! Reads scattered pixels of an image.

use std::iter::successors;

use ndarray::ArrayView3;

use super::Mask;
use crate::estimate::lanes::load;
use crate::maps::density::FLOOR;
use crate::pixels::{BLOCK, Block, Image, Sample, typed};
use crate::runtime::memory;
use crate::simd::{self, Precision, Select, Simd, SimdBase, SimdFloat, each, splat, vectorized};

/// A row and a column.
pub type Position = (usize, usize);

/// How far a pixel's neighbour is, towards the middle of the image.
const NEIGHBOR: usize = 2;
/// Points of one quarter of the image that, with their mirror images, fill a block.
const QUARTER: usize = BLOCK / 4;

/// Visits each pixel once, in an order of which every block covers the image evenly, and is its own
/// mirror image. So flipping an image does not change what is seen of it.
///
/// Within a quarter of the image, the order is Sobol's sequence on the next larger sides that are
/// powers of two. A lattice would be simpler, but for some shapes its points fall on a few lines.
pub struct Walk {
    shape: Position,
    start: Position,
    /// What each bit of a point's number contributes to its position, by exclusive or.
    directions: Vec<Position>,
    /// The sums of the first directions, which all runs of points share.
    pattern: Vec<Position>,
    block: Vec<Position>,
    /// The number of the next point.
    next: usize,
    /// How many pixels have been visited.
    pub visited: usize,
}

impl Walk {
    /// A walk over an image that has pixels, from a start chosen by `seed`.
    pub fn new(rows: usize, columns: usize, seed: u64) -> Self {
        let [row_bits, column_bits] =
            [rows, columns].map(|side| side.div_ceil(2).next_power_of_two().ilog2());
        let position = |y: u64, x: u64| {
            (y.unbounded_shr(64 - row_bits) as usize, x.unbounded_shr(64 - column_bits) as usize)
        };
        let fractions =
            successors(Some((1 << 63, 1 << 63)), |&(y, x)| Some((y >> 1, x ^ (x >> 1))));
        let bits = (row_bits + column_bits) as usize;
        let directions: Vec<_> = fractions.take(bits).map(|(y, x)| position(y, x)).collect();
        let mut pattern = Vec::with_capacity(QUARTER);
        pattern.push((0, 0));
        for &direction in directions.iter().take(QUARTER.ilog2() as usize) {
            let half = pattern.len();
            pattern.extend_from_within(..);
            for point in &mut pattern[half..] {
                *point = xor(*point, direction);
            }
        }
        let start = position(scramble(seed), scramble(scramble(seed)));
        let block = Vec::with_capacity(BLOCK);
        Self { shape: (rows, columns), start, directions, pattern, block, next: 0, visited: 0 }
    }

    /// The next positions, at most a block of them. Call it only while some are left.
    pub fn advance(&mut self) -> &[Position] {
        let set_bits =
            self.directions.iter().enumerate().filter(|(bit, _)| self.next >> bit & 1 == 1);
        let origin = set_bits.fold(self.start, |sum, (_, &direction)| xor(sum, direction));
        let (last_row, last_column) = (self.shape.0 - 1, self.shape.1 - 1);
        self.block.clear();
        for (row, column) in self.pattern.iter().map(|&offset| xor(origin, offset)) {
            if 2 * row > last_row || 2 * column > last_column {
                continue;
            }
            let (below, right) = (last_row - row, last_column - column);
            let images = [(row, column), (row, right), (below, right), (below, column)];
            // The middle line of an odd side is its own mirror image.
            match (below > row, right > column) {
                (true, true) => self.block.extend_from_slice(&images),
                (true, false) => self.block.extend_from_slice(&images[1..3]),
                (false, true) => self.block.extend_from_slice(&images[..2]),
                (false, false) => self.block.push(images[0]),
            }
        }
        self.next += self.pattern.len();
        self.visited += self.block.len();
        &self.block
    }

    /// A neighbour of each of the last positions.
    pub fn neighbors(&mut self) -> &[Position] {
        let inwards = |place: usize, side: usize| {
            let (is_before, is_after) = (2 * place + 1 < side, 2 * place + 1 > side);
            let moved = place + NEIGHBOR * usize::from(is_before);
            moved.saturating_sub(NEIGHBOR * usize::from(is_after)).min(side - 1)
        };
        for (row, column) in &mut self.block {
            (*row, *column) = (inwards(*row, self.shape.0), inwards(*column, self.shape.1));
        }
        &self.block
    }
}

fn xor(a: Position, b: Position) -> Position {
    (a.0 ^ b.0, a.1 ^ b.1)
}

/// Bits that look unrelated to `seed`, by the finalizer of `SplitMix64`.
pub fn scramble(seed: u64) -> u64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Fills the colour planes of `block` with the densities at `positions`, as [`to_density`] makes
/// them. Pixels outside `mask` are black too; the result is how many those are.
pub fn gather(
    image: Image<'_>,
    mask: Mask<'_>,
    positions: &[Position],
    white: [f32; 3],
    block: &mut Block,
) -> usize {
    block.len = positions.len();
    typed!(Image, image, view => read(view, positions, block));
    let has_alpha = image.dim().2 == 4;
    let mut masked = 0;
    if let Some(mask) = mask {
        for (alpha, &position) in block.planes[3].iter_mut().zip(positions) {
            *alpha = f32::from(mask[position] & (!has_alpha | (*alpha > 0.0)));
            masked += usize::from(!mask[position]);
        }
    }
    to_density(block, white, has_alpha || mask.is_some());
    masked
}

fn read<T: Sample>(view: ArrayView3<'_, T>, positions: &[Position], block: &mut Block) {
    let [red, green, blue, alpha] = &mut block.planes;
    let places = red.iter_mut().zip(green).zip(blue).zip(positions);
    if let (Some(samples), (_, columns, 3)) = (view.as_slice(), view.dim()) {
        let (pixels, _) = samples.as_chunks::<3>();
        // A loop this short has many more pixels under way at once.
        for &(row, column) in positions {
            memory::prefetch(pixels.as_ptr().wrapping_add(row * columns + column));
        }
        for (((red, green), blue), &(row, column)) in places {
            [*red, *green, *blue] = pixels[row * columns + column].map(T::to_fraction);
        }
        return;
    }
    for (((red, green), blue), &(row, column)) in places {
        [*blue, *green, *red] = each!(c => view[[row, column, 2 - c]].to_fraction());
    }
    if view.dim().2 == 4 {
        for (alpha, &(row, column)) in alpha.iter_mut().zip(positions) {
            *alpha = view[[row, column, 3]].to_fraction();
        }
    }
}

/// Turns the intensities of `block` into densities against `white`. They are first rounded to 16
/// bits, so that every sample type gives the same numbers. Transparent pixels turn black, so that
/// there is one kind of padding.
pub fn to_density(block: &mut Block, white: [f32; 3], has_alpha: bool) {
    vectorized!(simd => densities(simd, block, white, has_alpha));
}

#[inline(always)]
fn densities<S: Simd>(simd: S, block: &mut Block, white: [f32; 3], has_alpha: bool) {
    const LEVELS: f32 = u16::MAX as f32;
    let len = block.padded_len();
    let [colors @ .., alpha] = &mut block.planes;
    for (plane, white) in colors.iter_mut().zip(white) {
        let per_level = (LEVELS * white).recip();
        for at in (0..len).step_by(S::f32s::LEN) {
            let mut level = (load(simd, plane, at).min(1.0) * LEVELS + 0.5).floor();
            if has_alpha {
                level = load(simd, alpha, at).simd_gt(0.0).select(level, splat(simd, 0.0));
            }
            let share = (level * per_level).max(FLOOR as f32);
            (-simd::ln(simd, share, Precision::Byte))
                .store_slice(&mut plane[at..at + S::f32s::LEN]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_walk_visits_each_pixel_once_in_mirrored_blocks() {
        for (rows, columns) in [(1, 1), (1, 700), (33, 50), (96, 96), (61, 3)] {
            let (mut walk, mut seen) = (Walk::new(rows, columns, 5), HashSet::new());
            while walk.visited < rows * columns {
                let block = walk.advance();
                assert!(block.iter().all(|&position| seen.insert(position)));
                assert!(block.iter().all(|&(row, column)| {
                    seen.contains(&(rows - 1 - row, column))
                        && seen.contains(&(row, columns - 1 - column))
                }));
            }
            assert_eq!(seen.len(), rows * columns);
        }
    }
}
