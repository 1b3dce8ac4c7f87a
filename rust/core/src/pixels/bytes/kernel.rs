//! Maps of density in 16-bit fixed point: logarithms in, a small matrix, and an exponential out.

use super::fractions::Fractions;
use super::stream::{Aside, BATCH, Sink, Source, Words};
use crate::simd::{Bytes, FixedPoint, Select, SimdBase, SimdInt, each, vectorized};

/// The most straight pieces that a path may have.
pub const PIECES: usize = 4;

/// An exponent counts this many steps for each factor of e, and is `WHITE` at full scale. With
/// these, `256 (exponent^2 + EXP_SHIFT)^8` in 16-bit fractions is a minimax fit of level + 1/2.
pub const STEPS_PER_DENSITY: f64 = 2745.027;
pub const WHITE: f64 = 24_271.69;
const EXP_SHIFT: i16 = 14_780;
/// How far that is from the exponential, in levels.
pub const EXP_ERROR: f64 = 0.125;

/// A pixel's fractions give four weighted sums: three exponents, and the reading of the path.
pub struct Kernel {
    pub fractions: Fractions,
    pub weights: [[i16; 4]; 3],
    pub path: Pieces,
    /// For maps whose exponents would overflow otherwise.
    pub steepening: Option<Steepening>,
}

/// Exponents get an offset, and are then doubled so often, both with saturation.
#[derive(Clone, Copy)]
pub struct Steepening {
    pub offset: [i16; 3],
    pub doublings: u32,
}

/// A line in the reading for each piece and exponent.
#[derive(Clone, Copy, Default)]
pub struct Pieces {
    /// The reading is held within these.
    pub ends: [i16; 2],
    /// Above each of these, the next piece applies.
    pub joints: [i16; PIECES - 1],
    /// Fractions, by exponent and piece.
    pub slopes: [[i16; PIECES]; 3],
    pub bases: [[i16; PIECES]; 3],
}

impl Pieces {
    fn is_flat(&self) -> bool {
        self.joints == [i16::MAX; PIECES - 1] && self.slopes == [[0; PIECES]; 3]
    }
}

impl Kernel {
    /// Runs over one batch.
    pub fn run(
        &self,
        source: Source<'_>,
        sink: &mut Sink<'_>,
        black_below: u8,
        (aside, words): &mut (Aside, Words),
    ) {
        let len = source.span.1;
        self.fractions.read(source, aside, words);
        if self.path.is_flat() {
            vectorized!(simd => self.mix::<_, false>(simd, words, len));
        } else {
            vectorized!(simd => self.mix::<_, true>(simd, words, len));
        }
        if let Some(Steepening { offset, doublings }) = self.steepening {
            vectorized!(_simd => for (plane, offset) in words.0.iter_mut().zip(offset) {
                for word in &mut plane[..len] {
                    *word = word.saturating_add(offset);
                }
                for _ in 0..doublings {
                    for word in &mut plane[..len] {
                        *word = word.saturating_add(*word);
                    }
                }
            });
        }
        vectorized!(simd => write(simd, words, sink, source.span, (aside, black_below)));
    }

    /// Turns fractions into exponents.
    #[inline(always)]
    fn mix<S: FixedPoint, const BENDS: bool>(&self, simd: S, words: &mut Words, len: usize) {
        let (lanes, weights, path) = (S::i16s::LEN, self.weights, self.path);
        let slopes = each!(c => S::i16s::from_fn(simd, #[inline(always)] |lane| path.slopes[c][lane % PIECES]));
        let bases = each!(c => S::i16s::from_fn(simd, #[inline(always)] |lane| path.bases[c][lane % PIECES]));
        for at in (0..len.min(BATCH) / lanes).map(|vector| vector * lanes) {
            let x = each!(c => S::i16s::from_slice(simd, &words.0[c][at..][..lanes]));
            let mut exponents = each!(out => sum(simd, x, each!(c => weights[c][out])));
            if BENDS {
                let reading = sum(simd, x, each!(c => weights[c][3]));
                // The places of the two bytes of each pixel's piece.
                let mut places = S::i16s::splat(simd, 0x0100);
                for joint in path.joints {
                    places += reading
                        .simd_gt(joint)
                        .select(S::i16s::splat(simd, 0x0202), S::i16s::splat(simd, 0));
                }
                let (reading, places) =
                    (reading.max(path.ends[0]).min(path.ends[1]), places.to_bytes());
                for c in 0..3 {
                    exponents[c] += bases[c].swizzle_dyn_within_blocks(places);
                    exponents[c] +=
                        simd.mul_fraction(reading, slopes[c].swizzle_dyn_within_blocks(places));
                }
            } else {
                exponents = each!(c => exponents[c] + path.bases[c][0]);
            }
            for c in 0..3 {
                exponents[c].store_slice(&mut words.0[c][at..][..lanes]);
            }
        }
    }
}

#[inline(always)]
fn sum<S: FixedPoint>(simd: S, fractions: [S::i16s; 3], weights: [i16; 3]) -> S::i16s {
    let [r, g, b] = each!(c => simd.mul_fraction(fractions[c], S::i16s::splat(simd, weights[c])));
    r + g + b
}

#[inline(always)]
fn write<S: FixedPoint>(
    simd: S,
    words: &Words,
    sink: &mut Sink<'_>,
    span: (usize, usize),
    padding: (&Aside, u8),
) {
    let lanes = S::i16s::LEN;
    sink.write(
        simd,
        span,
        padding,
        #[inline(always)]
        |at| {
            each!(c => {
                let (first, second) = words.0[c][at..][..2 * lanes].split_at(lanes);
                simd.pack_bytes([level(simd, first), level(simd, second)])
            })
        },
    );
}

/// The levels that a vector of exponents stands for.
#[inline(always)]
fn level<S: FixedPoint>(simd: S, exponents: &[i16]) -> S::i16s {
    let exponent = S::i16s::from_slice(simd, exponents).max(0);
    let mut light = simd.mul_fraction(exponent, exponent).saturating_add(EXP_SHIFT);
    for _ in 0..3 {
        light = simd.mul_fraction(light, light);
    }
    light >> 7
}
