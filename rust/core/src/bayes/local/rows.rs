//! Rows of a tile, and sums over square windows of them.
//!
//! Every sum adds the same terms in the same order wherever its pixel lies. Running sums would not,
//! and tiles would then differ in their last bits.

use std::ops::{Index, IndexMut};

use crate::simd::{MAX_LANES, Simd, SimdBase};

/// A window reaches this far, and so spans a block of a JPEG but not a nucleus.
pub const RADIUS: usize = 4;
/// Pixels along a window's side, which are summed as three threes.
pub const SIDE: usize = 2 * RADIUS + 1;
/// Pixels in a window.
pub const AREA: f32 = (SIDE * SIDE) as f32;
/// The most pixels in a row. The rows that a tile remembers then fit the second-level cache.
pub const WIDTH: usize = 464;
/// How many rows a [`Ring`] remembers.
const DEPTH: usize = SIDE + 1;

/// One value for each pixel of a row, between margins of zeros that shifted loads may read.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row([f32; WIDTH + 2 * MAX_LANES]);

impl Default for Row {
    fn default() -> Self {
        Self([0.0; _])
    }
}

impl Row {
    pub fn values(&self) -> &[f32] {
        &self.0[MAX_LANES..][..WIDTH]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.0[MAX_LANES..][..WIDTH]
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, at: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[MAX_LANES + at..][..S::f32s::LEN])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, at: usize, values: S::f32s) {
        values.store_slice(&mut self.0[MAX_LANES + at..][..S::f32s::LEN]);
    }

    /// The sum of the two values that lie `step` to the left and to the right.
    #[inline(always)]
    pub fn beside<S: Simd>(&self, simd: S, at: usize, step: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[MAX_LANES + at - step..][..S::f32s::LEN])
            + self.load(simd, at + step)
    }
}

/// The first column of each vector in a row of `width` pixels.
#[inline(always)]
pub fn vectors<S: Simd>(width: usize) -> impl Iterator<Item = usize> {
    (0..width.min(WIDTH).div_ceil(S::f32s::LEN)).map(|index| index * S::f32s::LEN)
}

/// The last few rows of `N` planes, indexed by their number in the tile.
pub struct Ring<const N: usize>(Vec<[Row; N]>);

impl<const N: usize> Default for Ring<N> {
    fn default() -> Self {
        Self(vec![[Row::default(); N]; DEPTH])
    }
}

impl<const N: usize> Ring<N> {
    /// The rows of the window around row `middle`, from the top.
    #[inline(always)]
    pub fn around(&self, middle: usize) -> [&[Row; N]; SIDE] {
        std::array::from_fn(|row| &self[middle + row - RADIUS])
    }
}

impl<const N: usize> Index<usize> for Ring<N> {
    type Output = [Row; N];

    #[inline(always)]
    fn index(&self, row: usize) -> &[Row; N] {
        &self.0[row % DEPTH]
    }
}

impl<const N: usize> IndexMut<usize> for Ring<N> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [Row; N] {
        &mut self.0[row % DEPTH]
    }
}

/// Turns sums down the columns of a window into sums over the window, for up to seven quantities.
#[derive(Default)]
pub struct Windows {
    /// Each quantity's sums down the columns, for the caller to fill.
    pub columns: [Row; 7],
    threes: [Row; 7],
}

impl Windows {
    /// Readies the first `count` quantities for [`sum`](Self::sum).
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, count: usize, width: usize) {
        for at in vectors::<S>(width) {
            for (columns, threes) in self.columns.iter().zip(&mut self.threes).take(count) {
                threes.store::<S>(at, columns.beside(simd, at, 1) + columns.load(simd, at));
            }
        }
    }

    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, quantity: usize, at: usize) -> S::f32s {
        self.threes[quantity].beside(simd, at, 3) + self.threes[quantity].load(simd, at)
    }
}
