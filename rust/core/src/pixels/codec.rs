//! Between stored samples and planes of floats.

use ndarray::{ArrayView3, ArrayViewMut3};

use super::{BLOCK, Image, ImageMut};
use crate::simd::{Bytes, Simd, SimdBase, SimdInt};

/// Adding this to a small non-negative float rounds it, and leaves the integer in the low bits. Unlike
/// [`crate::simd::ROUNDER`] it has none in the third byte, where packed pixels have their blue.
const ROUNDER: f32 = (1 << 23) as f32;

type Plane = [f32; BLOCK];

/// A type that images are stored in.
pub trait Sample: Copy + Default + PartialOrd + Send + Sync + 'static {
    /// The value that stands for 1.
    const FULL_SCALE: Self;

    /// The value as a fraction of full scale.
    fn to_fraction(self) -> f32;

    /// The sample nearest to a fraction of full scale; integers saturate.
    fn from_fraction(fraction: f32) -> Self;

    /// `view` as an image.
    fn image(view: ArrayView3<'_, Self>) -> Image<'_>;

    /// `view` as an image to write.
    fn image_mut(view: ArrayViewMut3<'_, Self>) -> ImageMut<'_>;

    /// Spreads interleaved pixels over `planes`.
    #[inline(always)]
    fn decode<S: Simd, const C: usize>(_: S, pixels: &[[Self; C]], planes: &mut [Plane]) {
        decode_from(0, pixels, planes);
    }

    /// Interleaves `planes` into pixels.
    #[inline(always)]
    fn encode<S: Simd, const C: usize>(_: S, planes: &[Plane], pixels: &mut [[Self; C]]) {
        encode_from(0, planes, pixels);
    }
}

/// The compiler vectorises this loop and the next well enough for all but packed bytes.
#[inline(always)]
fn decode_from<T: Sample, const C: usize>(start: usize, pixels: &[[T; C]], planes: &mut [Plane]) {
    let planes = &mut planes[..C];
    for index in start..pixels.len().min(BLOCK) {
        for c in 0..C {
            planes[c][index] = pixels[index][c].to_fraction();
        }
    }
}

#[inline(always)]
fn encode_from<T: Sample, const C: usize>(start: usize, planes: &[Plane], pixels: &mut [[T; C]]) {
    let planes = &planes[..C];
    for index in start..pixels.len().min(BLOCK) {
        for c in 0..C {
            pixels[index][c] = T::from_fraction(planes[c][index]);
        }
    }
}

macro_rules! variant {
    ($name:ident) => {
        fn image(view: ArrayView3<'_, Self>) -> Image<'_> {
            Image::$name(view)
        }

        fn image_mut(view: ArrayViewMut3<'_, Self>) -> ImageMut<'_> {
            ImageMut::$name(view)
        }
    };
}

macro_rules! integer_scale {
    () => {
        const FULL_SCALE: Self = Self::MAX;

        #[inline(always)]
        fn to_fraction(self) -> f32 {
            f32::from(self) * (1.0 / f32::from(Self::MAX))
        }

        #[inline(always)]
        fn from_fraction(fraction: f32) -> Self {
            (clip(fraction) * f32::from(Self::MAX) + ROUNDER).to_bits() as Self
        }
    };
}

/// `value` limited to 0..1, written so that it compiles to one maximum and one minimum.
#[inline(always)]
pub(super) fn clip(value: f32) -> f32 {
    let value = if value > 0.0 { value } else { 0.0 };
    if value < 1.0 { value } else { 1.0 }
}

impl Sample for u8 {
    variant!(U8);
    integer_scale!();

    /// Moves each pixel into a 32-bit lane of its own, and masks the channels out of that.
    #[inline(always)]
    fn decode<S: Simd, const C: usize>(simd: S, pixels: &[[u8; C]], planes: &mut [Plane]) {
        let (lanes, bytes, planes) = (S::f32s::LEN, pixels.as_flattened(), &mut planes[..C]);
        let spread = S::u8s::from_fn(
            simd,
            #[inline(always)]
            |byte| (byte / 4 * C + byte % 4) as u8,
        );
        let vectors = whole_vectors::<S, C>(bytes.len());
        for index in (0..vectors).map(|vector| vector * lanes) {
            let packed = S::u8s::from_slice(simd, &bytes[index * C..][..S::u8s::LEN]);
            let packed = if C == 4 { packed } else { packed.swizzle_dyn(spread) };
            let packed: S::u32s = packed.bitcast();
            for c in 0..C {
                // The top byte is shifted down to stay positive; for the others, scaling will do.
                let (level, place) = match c {
                    3 => (packed >> 24, 1),
                    _ => (packed & (255 << (8 * c)), 1 << (8 * c)),
                };
                let level: S::f32s = level.bitcast::<S::i32s>().to_float();
                let fraction = level * (1.0 / 255.0 / place as f32);
                fraction.store_slice(&mut planes[c][index..][..lanes]);
            }
        }
        decode_from(vectors * lanes, pixels, planes);
    }

    #[inline(always)]
    fn encode<S: Simd, const C: usize>(simd: S, planes: &[Plane], pixels: &mut [[u8; C]]) {
        let (lanes, bytes, planes) = (S::f32s::LEN, pixels.as_flattened_mut(), &planes[..C]);
        let gather = S::u8s::from_fn(
            simd,
            #[inline(always)]
            |byte| ((byte / C * 4 + byte % C) % S::u8s::LEN) as u8,
        );
        let vectors = whole_vectors::<S, C>(bytes.len());
        for index in (0..vectors).map(|vector| vector * lanes) {
            let mut packed = S::u32s::splat(simd, 0);
            for c in 0..C {
                let fraction = S::f32s::from_slice(simd, &planes[c][index..][..lanes]);
                let level: S::u32s = (fraction.max(0.0).min(1.0) * 255.0 + ROUNDER).bitcast();
                // Shifting drops the rounder's own bits, which otherwise land in the fourth byte.
                packed |= if c == 0 && C == 4 { level & 255 } else { level << (8 * c as u32) };
            }
            let packed: S::u8s = packed.bitcast();
            let packed = if C == 4 { packed } else { packed.swizzle_dyn(gather) };
            // What spills past these pixels is overwritten by the next ones.
            packed.store_slice(&mut bytes[index * C..][..S::u8s::LEN]);
        }
        encode_from(vectors * lanes, planes, pixels);
    }
}

/// How many vectors of pixels can be moved as whole registers within `bytes`, and are worth it.
#[inline(always)]
fn whole_vectors<S: Simd, const C: usize>(bytes: usize) -> usize {
    if C < 3 || bytes < S::u8s::LEN {
        return 0;
    }
    ((bytes - S::u8s::LEN) / (S::f32s::LEN * C) + 1).min(BLOCK / S::f32s::LEN)
}

impl Sample for u16 {
    variant!(U16);
    integer_scale!();
}

impl Sample for f32 {
    variant!(F32);
    const FULL_SCALE: Self = 1.0;

    #[inline(always)]
    fn to_fraction(self) -> f32 {
        self
    }

    #[inline(always)]
    fn from_fraction(fraction: f32) -> Self {
        fraction
    }
}

impl Sample for f64 {
    variant!(F64);
    const FULL_SCALE: Self = 1.0;

    #[inline(always)]
    fn to_fraction(self) -> f32 {
        self as f32
    }

    #[inline(always)]
    fn from_fraction(fraction: f32) -> Self {
        fraction.into()
    }
}
