//! A cache-sized run of pixels, and the stages that work on it.

use crate::simd::{Lanes3, MAX_LANES, Precision, Simd, SimdBase, each, vectorized};

/// Pixels in a block.
pub const BLOCK: usize = 512;

/// Up to [`BLOCK`] pixels as planes of floats; intensities are fractions of full scale.
#[repr(C, align(64))]
pub struct Block {
    /// Three colour planes, zero where the image has fewer, and alpha if it has that.
    /// Values from `len` on are meaningless, and may be NaN.
    pub planes: [[f32; BLOCK]; 4],
    /// How many pixels are real.
    pub len: usize,
    /// How exact the stages must be.
    pub precision: Precision,
}

impl Block {
    /// An empty block.
    pub fn new(precision: Precision) -> Self {
        Self { planes: [[0.0; BLOCK]; 4], len: 0, precision }
    }

    /// `len`, rounded up to whole vectors at every level.
    #[inline(always)]
    pub fn padded_len(&self) -> usize {
        self.len.next_multiple_of(MAX_LANES).min(BLOCK)
    }

    /// The colour planes of vector number `index`.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, index: usize) -> Lanes3<S> {
        let lanes = index * S::f32s::LEN..(index + 1) * S::f32s::LEN;
        each!(c => S::f32s::from_slice(simd, &self.planes[c][lanes.clone()]))
    }

    /// Sets the colour planes of vector number `index`.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, index: usize, values: Lanes3<S>) {
        for c in 0..3 {
            values[c].store_slice(&mut self.planes[c][index * S::f32s::LEN..][..S::f32s::LEN]);
        }
    }

    #[inline(always)]
    fn map<S: Simd>(&mut self, simd: S, function: impl PixelFn, precision: Precision) {
        for index in 0..self.padded_len() / S::f32s::LEN {
            let result = function.at_lanes(simd, self.load(simd, index), precision);
            self.store::<S>(index, result);
        }
    }
}

/// What changes a whole block. Most are a [`PixelFn`].
pub trait Stage: Send + Sync {
    /// Changes the colour planes of `block` in place.
    fn apply(&self, block: &mut Block);
}

/// A function of one pixel's three channels. A pair `(first, second)` of them is fused into one
/// loop.
pub trait PixelFn: Copy + Send + Sync {
    /// The function's value for each lane. Implementations must be `#[inline(always)]`.
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S>;
}

impl<A: PixelFn, B: PixelFn> PixelFn for (A, B) {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, x: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        self.1.at_lanes(simd, self.0.at_lanes(simd, x, precision), precision)
    }
}

impl<F: PixelFn> Stage for F {
    fn apply(&self, block: &mut Block) {
        vectorized!(simd => match block.precision {
            Precision::Byte => block.map(simd, *self, Precision::Byte),
            Precision::Float => block.map(simd, *self, Precision::Float),
        });
    }
}
