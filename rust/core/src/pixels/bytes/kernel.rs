//! Maps of density in 16-bit fixed point: logarithms in, a small matrix, and an exponential out.

use super::fractions::Fractions;
use super::stream::{Aside, BATCH, Room, Sink, Source, Words};
use crate::simd::{Bytes, FixedPoint, SimdBase, SimdInt, each, vectorized};

/// The most straight pieces that a path may have.
pub const PIECES: usize = 4;

/// An exponent counts this many steps for each factor of e, and is `WHITE` at full scale. With
/// these, `256 (exponent^2 + EXP_SHIFT)^8` in 16-bit fractions is a minimax fit of level + 1/2.
pub const STEPS_PER_DENSITY: f64 = 2745.027;
pub const WHITE: f64 = 24_271.69;
const EXP_SHIFT: i16 = 14_780;
/// How far that is from the exponential, in levels.
pub const EXP_ERROR: f64 = 0.125;
/// Down to this exponent the fit gives black; below, it rises again.
pub const DARKEST: f64 = -7000.0;
/// How often the exponents of a steep map may be halved to fit, and doubled again.
pub const MOST_DOUBLINGS: u32 = 2;

/// A pixel's fractions give four weighted sums: three exponents, and the reading of the path.
pub struct Kernel {
    pub fractions: Fractions,
    pub weights: [[i16; 4]; 3],
    pub path: Pieces,
    /// For maps whose exponents would overflow otherwise, or fall below [`DARKEST`].
    pub steepening: Option<Steepening>,
}

/// Exponents get an offset, are kept from below zero, and are doubled so often, with saturation.
#[derive(Clone, Copy, Default)]
pub struct Steepening {
    pub offset: [i16; 3],
    pub doublings: u32,
}

/// A line in the reading for each piece and exponent.
#[derive(Clone, Copy, Default)]
pub struct Pieces {
    /// The reading is held within these.
    pub ends: [i16; 2],
    /// Where slopes would be no fractions otherwise, they apply to the reading less this centre,
    /// doubled so often.
    pub zoom: Option<(i16, u32)>,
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
    pub fn run(&self, source: Source<'_>, sink: &mut Sink<'_>, black_below: u8, room: &mut Room) {
        let (len, bends) = (source.span.1, !self.path.is_flat());
        self.fractions.read(source, &mut room.aside, &mut room.words);
        if bends {
            vectorized!(simd => self.locate(simd, room, len));
        }
        match (bends, self.steepening.is_some()) {
            (false, false) => vectorized!(simd => self.mix::<_, false, false>(simd, room, len)),
            (false, true) => vectorized!(simd => self.mix::<_, false, true>(simd, room, len)),
            (true, false) => vectorized!(simd => self.mix::<_, true, false>(simd, room, len)),
            (true, true) => vectorized!(simd => self.mix::<_, true, true>(simd, room, len)),
        }
        let Room { aside, words, .. } = room;
        if aside.may_have_black(black_below) {
            vectorized!(simd => blacken(simd, source, (aside, black_below), words));
        }
        vectorized!(simd => write(simd, words, sink, source.span, aside));
    }

    /// Finds each pixel's reading and piece.
    #[inline(always)]
    fn locate<S: FixedPoint>(&self, simd: S, room: &mut Room, len: usize) {
        let (lanes, weights, path) = (S::i16s::LEN, self.weights, self.path);
        let [readings, pieces] = &mut room.on_path.0;
        for at in (0..len.min(BATCH) / lanes).map(|vector| vector * lanes) {
            let x = each!(c => S::i16s::from_slice(simd, &room.words.0[c][at..][..lanes]));
            let reading = sum(simd, x, each!(c => weights[c][3]));
            let mut piece = S::i16s::splat(simd, FIRST_PIECE);
            for joint in path.joints {
                piece = simd.count_down(piece, reading.simd_gt(joint));
            }
            piece.store_slice(&mut pieces[at..][..lanes]);
            let mut reading = reading.max(path.ends[0]).min(path.ends[1]);
            if let Some((centre, doublings)) = path.zoom {
                reading = (reading - centre) << doublings;
            }
            reading.store_slice(&mut readings[at..][..lanes]);
        }
    }

    /// Turns fractions into exponents.
    #[inline(always)]
    fn mix<S: FixedPoint, const BENDS: bool, const IS_STEEP: bool>(
        &self,
        simd: S,
        Room { words, on_path, .. }: &mut Room,
        len: usize,
    ) {
        let (lanes, weights, path) = (S::i16s::LEN, self.weights, self.path);
        let Steepening { offset, doublings } = self.steepening.unwrap_or_default();
        let slopes = each!(c => by_piece(simd, path.slopes[c]));
        let bases = each!(c => by_piece(simd, path.bases[c]));
        for at in (0..len.min(BATCH) / lanes).map(|vector| vector * lanes) {
            let x = each!(c => S::i16s::from_slice(simd, &words.0[c][at..][..lanes]));
            let reading = S::i16s::from_slice(simd, &on_path.0[0][at..][..lanes]);
            let piece = S::i16s::from_slice(simd, &on_path.0[1][at..][..lanes]).to_bytes();
            for out in 0..3 {
                let mut exponent = sum(simd, x, each!(c => weights[c][out]));
                if BENDS {
                    let slope = slopes[out].swizzle_dyn_within_blocks(piece).bitcast();
                    exponent += bases[out].swizzle_dyn_within_blocks(piece).bitcast::<S::i16s>();
                    exponent += simd.mul_fraction(reading, slope);
                } else {
                    exponent += path.bases[out][0];
                }
                if IS_STEEP {
                    exponent = exponent.saturating_add(offset[out]).max(0);
                    for doubling in 0..MOST_DOUBLINGS {
                        if doubling < doublings {
                            exponent = exponent.saturating_add(exponent);
                        }
                    }
                }
                exponent.store_slice(&mut words.0[out][at..][..lanes]);
            }
        }
    }
}

/// The places of the two bytes of the first piece's word, in a table [`by_piece`].
const FIRST_PIECE: i16 = i16::from_le_bytes([PIECES as u8 - 1, 2 * PIECES as u8 - 1]);

/// The low bytes of `words`, from the last piece to the first, and then the high ones.
#[inline(always)]
fn by_piece<S: FixedPoint>(simd: S, words: [i16; PIECES]) -> S::u8s {
    let byte = |place: usize| words[PIECES - 1 - place % PIECES].to_le_bytes()[place / PIECES];
    S::u64s::splat(simd, u64::from_le_bytes(std::array::from_fn(byte))).to_bytes()
}

/// Gives padding the exponent of black.
#[inline(always)]
fn blacken<S: FixedPoint>(
    simd: S,
    source: Source<'_>,
    padding: (&mut Aside, u8),
    words: &mut Words,
) {
    let lanes = S::i16s::LEN;
    source.find_black(
        simd,
        padding,
        #[inline(always)]
        |at, kept| {
            for (half, kept) in simd.pair_bytes(kept, kept).into_iter().enumerate() {
                for plane in &mut words.0 {
                    let run = &mut plane[at + half * lanes..][..lanes];
                    (S::i16s::from_slice(simd, run) & kept).store_slice(run);
                }
            }
        },
    );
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
    aside: &Aside,
) {
    let lanes = S::i16s::LEN;
    sink.write(
        simd,
        span,
        aside,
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
    let exponent = S::i16s::from_slice(simd, exponents);
    let mut light = simd.mul_fraction(exponent, exponent).saturating_add(EXP_SHIFT);
    for _ in 0..3 {
        light = simd.mul_fraction(light, light);
    }
    light >> 7
}
