//! The kernel's first step: each level's logarithm, bent or not, as a 16-bit fraction.

use super::shuffles::{WIDEST, load};
use super::stream::{Aside, Source, Words};
use crate::math::linalg::Vec3;
use crate::pixels::{Block, Operation};
use crate::simd::{FixedPoint, ROUNDER, Simd, SimdBase, each, vectorized};

/// What stands for 1 in a 16-bit fraction.
pub const ONE: f64 = 32768.0;

/// The values that `operations` give each level, as `centre + radius * fraction`.
pub struct Fractions {
    way: Way,
    pub centre: Vec3,
    pub radius: Vec3,
    /// The most that a fraction of each channel is off, in its last place.
    pub error: Vec3,
}

enum Way {
    /// The low and the high bytes of each channel's fractions.
    Tables(Box<Tables>),
    Series([Series; 3]),
}

#[repr(C, align(64))]
struct Tables([[[u8; 256]; 2]; 3]);

/// A logarithm from the place of a level's first bit and a polynomial of the rest, with one bend.
#[derive(Clone, Copy)]
struct Series {
    /// The low and the high bytes of the fraction where each bit length ends.
    ends: [[u8; 16]; 2],
    /// `bend * max(fraction - knot, 0)` is added.
    knot: i16,
    bend: i16,
}

/// A series counts this many steps for each doubling, so that black fits beside a dim white.
const OCTAVE: f64 = 7400.0;
/// A minimax fit of `OCTAVE log2(1 + t / 2)` in -1..0, from `t^4` down to `t`, and its constant.
const SERIES: ([i16; 4], f64) = ([-607, -69, -1555, 5305], -0.93);

impl Fractions {
    /// `ramp` is what `operations` make of each level. `None` if this CPU has no quick way.
    pub fn new(operations: &[Operation], ramp: &Block) -> Option<Self> {
        let ranges = vectorized!(simd => each!(c => range(simd, &ramp.planes[c][..256])));
        let centre = ranges.map(|[low, high]| low.midpoint(high));
        if vectorized!(simd => has_tables(simd)) {
            let radius = ranges.map(|[low, high]| (high - low).max(1e-9) / 2.0 * ONE / (ONE - 1.0));
            let way = Way::Tables(tabulate(ramp, centre, radius));
            return Some(Self { way, centre, radius, error: [0.51; 3] });
        }
        let (series, centre, radius) = Series::of(operations, ramp)?;
        let error = vectorized!(simd => each!(c => {
            let line = [centre[c] as f32, (ONE / radius[c]) as f32];
            worst_error(simd, series[c], &ramp.planes[c], line)
        }));
        Some(Self { way: Way::Series(series), centre, radius, error })
    }

    /// Fills `words` with the fractions of a batch.
    pub fn read(&self, source: Source<'_>, aside: &mut Aside, words: &mut Words) {
        match &self.way {
            Way::Tables(tables) => vectorized!(simd => if has_tables(simd) {
                let tables = each!(c => [load(simd, &tables.0[c][0]), load(simd, &tables.0[c][1])]);
                source.read(simd, aside, #[inline(always)] |at, levels| for c in 0..3 {
                    let [low, high] = tables[c];
                    let (low, high) = (simd.look_up(low, levels[c]), simd.look_up(high, levels[c]));
                    store_words(simd.pair_bytes(low, high), &mut words.0[c][at..]);
                });
            }),
            Way::Series(series) if series.iter().all(|series| series.bend == 0) => {
                vectorized!(simd => read_series::<_, false>(simd, *series, source, aside, words));
            }
            Way::Series(series) => {
                vectorized!(simd => read_series::<_, true>(simd, *series, source, aside, words));
            }
        }
    }
}

/// Whether tables of 256 bytes fit in a few vectors.
#[inline(always)]
pub fn has_tables<S: Simd>(_: S) -> bool {
    S::u8s::LEN == WIDEST
}

/// The least and the greatest of `values`.
#[inline(always)]
fn range<S: Simd>(simd: S, values: &[f32]) -> [f64; 2] {
    let [mut low, mut high] = [S::f32s::splat(simd, values[0]); 2];
    for run in values.chunks_exact(S::f32s::LEN) {
        let run = S::f32s::from_slice(simd, run);
        (low, high) = (low.min(run), high.max(run));
    }
    [low.reduce_min().into(), high.reduce_max().into()]
}

fn tabulate(ramp: &Block, centre: Vec3, radius: Vec3) -> Box<Tables> {
    let mut tables = Box::new(Tables([[[0; 256]; 2]; 3]));
    vectorized!(_simd => for (c, [low, high]) in tables.0.iter_mut().enumerate() {
        let (centre, gain) = (centre[c] as f32, (ONE / radius[c]) as f32);
        for level in 0..256 {
            let fraction = ((ramp.planes[c][level] - centre) * gain + ROUNDER).to_bits();
            (low[level], high[level]) = (fraction as u8, (fraction >> 8) as u8);
        }
    });
    tables
}

impl Series {
    /// The series for a logarithm with at most a toe, and its centres and radii.
    fn of(operations: &[Operation], ramp: &Block) -> Option<([Self; 3], Vec3, Vec3)> {
        let (log, toe) = match operations {
            [Operation::Log(log)] => (log, None),
            [Operation::Log(log), Operation::Curves(toe)] if toe.knots.len() == 1 => {
                (log, Some(toe))
            }
            _ => return None,
        };
        let per_log = OCTAVE / std::f64::consts::LN_2;
        let of_log = |log: f64| log * per_log + ONE - 64.0;
        let series = each!(c => {
            let mut ends = [[0; 16]; 2];
            for bits in 0..=8 {
                // The polynomial is zero at the end of an octave, and so for black.
                let end = match bits {
                    0 => of_log(f64::from(log.floor[c]).ln()),
                    _ => of_log(f64::from(bits) * std::f64::consts::LN_2 - 255f64.ln()) + SERIES.1,
                };
                [ends[0][bits as usize], ends[1][bits as usize]] = (end.round() as i32 as i16).to_le_bytes();
            }
            let (knot, bend) = toe.map_or((0.0, 0.0), |toe| (toe.knots[0][c], toe.bends[0][c]));
            Self { ends, knot: of_log(knot.into()).round() as i16, bend: (f64::from(-bend) * ONE).round() as i16 }
        });
        // Level 16 lies below any toe.
        let below = of_log((16.0_f64 / 255.0).ln()) / per_log;
        let centre = each!(c => f64::from(ramp.planes[c][16]) - below);
        Some((series, centre, [ONE / per_log; 3]))
    }

    #[inline(always)]
    fn at<S: FixedPoint, const BENDS: bool>(&self, simd: S, levels: S::u8s) -> [S::i16s; 2] {
        const LOW_BITS: [u8; 16] = [0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4];
        const HIGH_BITS: [u8; 16] = [0, 5, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8];
        const RAISE: [u8; 16] = [0, 128, 64, 32, 16, 8, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0];
        macro_rules! pick {
            ($table:expr, $places:expr) => {
                S::u8s::block_splat(fearless_simd::u8x16::load_array(simd, $table))
                    .swizzle_dyn_within_blocks($places)
            };
        }
        // A place past the table gives some entry or zero, and then the high bits decide.
        let bits = pick!(HIGH_BITS, levels >> 4).max(pick!(LOW_BITS, levels));
        let zero = S::u8s::splat(simd, 0);
        let (levels, raise) =
            (simd.pair_bytes(zero, levels), simd.pair_bytes(pick!(RAISE, bits), zero));
        let mut fractions = simd.pair_bytes(pick!(self.ends[0], bits), pick!(self.ends[1], bits));
        for half in 0..2 {
            // With its first bit in the sign, a level is its place in the octave, from -1 to 0.
            let place = levels[half] * raise[half];
            let mut sum = simd.mul_fraction(place, S::i16s::splat(simd, SERIES.0[0]));
            for coefficient in &SERIES.0[1..] {
                sum = simd.mul_fraction(place, sum + *coefficient);
            }
            fractions[half] += sum;
            if BENDS {
                let bend = S::i16s::splat(simd, self.bend);
                fractions[half] +=
                    simd.mul_fraction(fractions[half].max(self.knot) - self.knot, bend);
            }
        }
        fractions
    }
}

#[inline(always)]
fn read_series<S: FixedPoint, const BENDS: bool>(
    simd: S,
    series: [Series; 3],
    source: Source<'_>,
    aside: &mut Aside,
    words: &mut Words,
) {
    source.read(
        simd,
        aside,
        #[inline(always)]
        |at, levels| {
            for c in 0..3 {
                store_words(series[c].at::<S, BENDS>(simd, levels[c]), &mut words.0[c][at..]);
            }
        },
    );
}

/// The most that `series` differs from `(ramp - centre) * gain` at any level.
#[inline(always)]
fn worst_error<S: FixedPoint>(
    simd: S,
    series: Series,
    ramp: &[f32],
    [centre, gain]: [f32; 2],
) -> f64 {
    let lanes = S::u8s::LEN;
    let (mut low, mut high) = ([0; 256], [0; 256]);
    for first in (0..256).step_by(lanes) {
        let levels = S::u8s::from_fn(
            simd,
            #[inline(always)]
            |lane| lane as u8,
        ) + first as u8;
        let [a, b] = series.at::<S, true>(simd, levels);
        simd.pack_bytes([a & 255, b & 255]).store_slice(&mut low[first..][..lanes]);
        simd.pack_bytes([(a >> 8) & 255, (b >> 8) & 255]).store_slice(&mut high[first..][..lanes]);
    }
    let mut errors = [0.0; 256];
    for level in 0..256 {
        let fraction = f32::from(i16::from_le_bytes([low[level], high[level]]));
        errors[level] = (fraction - (ramp[level] - centre) * gain).abs();
    }
    range(simd, &errors)[1] + 0.01
}

#[inline(always)]
fn store_words<S: Simd, V: SimdBase<S, Element = i16>>(halves: [V; 2], words: &mut [i16]) {
    halves[0].store_slice(&mut words[..V::LEN]);
    halves[1].store_slice(&mut words[V::LEN..][..V::LEN]);
}
