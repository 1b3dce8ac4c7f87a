//! The instructions of 16-bit fixed-point arithmetic that have no portable name.

use fearless_simd::Fallback;
use fearless_simd::prelude::*;

/// A level that works on 16-bit fractions.
pub trait FixedPoint: Simd {
    /// `a * b / 32768`, rounded half up. They must not both be -32768.
    fn mul_fraction(self, a: Self::i16s, b: Self::i16s) -> Self::i16s;

    /// The words that have these bytes, in the order that is quickest.
    fn pair_bytes(self, low: Self::u8s, high: Self::u8s) -> [Self::i16s; 2];

    /// Words in 0..256 and in the order of [`pair_bytes`](Self::pair_bytes), as bytes in theirs.
    fn pack_bytes(self, words: [Self::i16s; 2]) -> Self::u8s;

    /// `counters`, with one less in both bytes of each word that `mask` has. No byte is zero.
    #[inline(always)]
    fn count_down(self, counters: Self::i16s, mask: Self::mask16s) -> Self::i16s {
        let minus_ones = mask.select(Self::i16s::splat(self, -1), Self::i16s::splat(self, 0));
        (counters.to_bytes() + minus_ones.to_bytes()).bitcast()
    }

    /// The entries of a table of 256 bytes, for vectors of which four hold it.
    #[inline(always)]
    fn look_up(self, _table: [Self::u8s; 4], _places: Self::u8s) -> Self::u8s {
        unreachable!("vectors are too narrow for tables")
    }

    /// Where shuffles keep to half a vector: the first half of `bytes` in the low halves of three
    /// vectors, and the second in the high ones.
    #[inline(always)]
    fn side_by_side(self, bytes: [Self::u8s; 3]) -> [Self::u8s; 3] {
        bytes
    }
}

macro_rules! in_order {
    () => {
        #[inline(always)]
        fn pair_bytes(self, low: Self::u8s, high: Self::u8s) -> [Self::i16s; 2] {
            [low.zip_low(high).bitcast(), low.zip_high(high).bitcast()]
        }

        #[inline(always)]
        fn pack_bytes(self, [first, second]: [Self::i16s; 2]) -> Self::u8s {
            first.to_bytes().unzip_low(second.to_bytes())
        }
    };
}

impl FixedPoint for Fallback {
    in_order!();

    #[inline(always)]
    fn mul_fraction(self, a: Self::i16s, b: Self::i16s) -> Self::i16s {
        let product = |lane| (i32::from(a[lane]) * i32::from(b[lane]) + (1 << 14)) >> 15;
        Self::i16s::from_fn(self, |lane| product(lane) as i16)
    }
}

/// One instruction on two vectors.
macro_rules! instruction {
    ($simd:ident, $name:path, $a:expr, $b:expr) => {
        // SAFETY: a level's token is the proof that the CPU has its instructions.
        unsafe { $name($a.into(), $b.into()) }.simd_into($simd)
    };
}

#[cfg(target_arch = "aarch64")]
impl FixedPoint for fearless_simd::Neon {
    in_order!();

    #[inline(always)]
    fn mul_fraction(self, a: Self::i16s, b: Self::i16s) -> Self::i16s {
        instruction!(self, std::arch::aarch64::vqrdmulhq_s16, a, b)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64 as arch;

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, Avx512};

    /// These pair and pack within each 16 bytes.
    macro_rules! by_blocks {
        ($level:ty: $mul:ident, $low:ident, $high:ident; $($more:item)*) => {
            impl super::FixedPoint for $level {
                $($more)*

                #[inline(always)]
                fn mul_fraction(self, a: Self::i16s, b: Self::i16s) -> Self::i16s {
                    instruction!(self, arch::$mul, a, b)
                }

                #[inline(always)]
                fn pair_bytes(self, low: Self::u8s, high: Self::u8s) -> [Self::i16s; 2] {
                    [
                        instruction!(self, arch::$low, low, high),
                        instruction!(self, arch::$high, low, high),
                    ]
                }
            }
        };
    }

    by_blocks!(Avx2: _mm256_mulhrs_epi16, _mm256_unpacklo_epi8, _mm256_unpackhi_epi8;
        #[inline(always)]
        fn pack_bytes(self, [first, second]: [Self::i16s; 2]) -> Self::u8s {
            instruction!(self, arch::_mm256_packus_epi16, first, second)
        }

        #[inline(always)]
        fn side_by_side(self, [a, b, c]: [Self::u8s; 3]) -> [Self::u8s; 3] {
            [
                instruction!(self, arch::_mm256_permute2x128_si256::<0x30>, a, b),
                instruction!(self, arch::_mm256_permute2x128_si256::<0x21>, a, c),
                instruction!(self, arch::_mm256_permute2x128_si256::<0x30>, b, c),
            ]
        }
    );
    by_blocks!(Avx512: _mm512_mulhrs_epi16, _mm512_unpacklo_epi8, _mm512_unpackhi_epi8;
        /// As a shuffle, which the compiler merges with the one that follows.
        #[inline(always)]
        fn pack_bytes(self, [first, second]: [Self::i16s; 2]) -> Self::u8s {
            let places = Self::u8s::from_fn(self, #[inline(always)] |byte| {
                (byte / 16 * 16 + byte % 8 * 2 + byte / 8 % 2 * 64) as u8
            });
            first.to_bytes().concat_swizzle_dyn(second.to_bytes(), places)
        }

        #[inline(always)]
        fn count_down(self, counters: Self::i16s, mask: Self::mask16s) -> Self::i16s {
            mask.select(counters - 0x0101, counters)
        }

        /// Each half of the table replaces the places that lie in it, which spares a blend.
        #[inline(always)]
        fn look_up(self, [a, b, c, d]: [Self::u8s; 4], places: Self::u8s) -> Self::u8s {
            use arch::_mm512_mask2_permutex2var_epi8 as replace;
            // SAFETY: a level's token is the proof that the CPU has its instructions.
            unsafe {
                let is_high = arch::_mm512_movepi8_mask(places.into());
                let half_done = replace(a.into(), places.into(), !is_high, b.into());
                replace(c.into(), half_done, is_high, d.into())
            }
            .simd_into(self)
        }
    );
}
