//! The loops that read and write 8-bit pixels in any layout, a batch at a time.
//!
//! A few short loops keep the CPU busier than one long chain of dependencies does, so pixels wait
//! between them as [`Words`] in the first-level cache.

use std::cell::RefCell;
use std::ops::Deref;

use super::shuffles::{self, Levels, WIDEST, load, store};
use crate::pixels::Sample;
use crate::pixels::strip::Runs;
use crate::runtime::memory::{self, LINE};
use crate::simd::{FixedPoint, Select, Simd, SimdBase, SimdFloat, each};

/// Pixels in a batch.
pub const BATCH: usize = 2048;

/// Where a batch waits between loops.
pub struct Room {
    pub words: Words,
    /// Each pixel's reading of the path, and its piece.
    pub on_path: Words<2>,
    pub aside: Aside,
}

/// Two bytes for each channel of a batch, in an order that only those who fill it know.
#[repr(C, align(64))]
pub struct Words<const PLANES: usize = 3>(pub [[i16; BATCH]; PLANES]);

/// What a batch keeps from reading for writing, beside its colours.
#[repr(C, align(64))]
pub struct Aside {
    alpha: [u8; BATCH],
    least_blue: u8,
}

impl Room {
    /// Lends `work` this thread's room, as clearing a new one takes as long as 1,000 pixels do.
    pub fn lend(work: impl FnOnce(&mut Self)) {
        thread_local! {
            static ROOM: RefCell<Box<Room>> = RefCell::new(Box::new(Room {
                words: Words([[0; _]; _]),
                on_path: Words([[0; _]; _]),
                aside: Aside { alpha: [0; _], least_blue: 0 },
            }));
        }
        ROOM.with_borrow_mut(|room| work(room));
    }
}

impl Aside {
    /// Whether a pixel may be below `level` in all channels. Stains absorb blue least.
    pub fn may_have_black(&self, level: u8) -> bool {
        self.least_blue < level
    }
}

/// Up to [`BATCH`] pixels of RGB or RGBA, and a multiple of [`WIDEST`].
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub runs: &'a Runs<&'a [u8]>,
    pub channels: usize,
    pub is_reversed: bool,
    /// The number of the first pixel, and how many there are.
    pub span: (usize, usize),
}

/// Where results go.
pub enum Sink<'a> {
    /// RGB or RGBA, with the number of channels.
    Bytes(Runs<&'a mut [u8]>, usize),
    /// A plane for each colour, whose fractions of full scale are given a gain and an offset.
    Floats([&'a mut [f32]; 3], [[f32; 2]; 3]),
}

impl Source<'_> {
    /// Shows each vector of pixels to `take`, with its place in the batch.
    #[inline(always)]
    pub fn read<S: FixedPoint>(
        self,
        simd: S,
        aside: &mut Aside,
        mut take: impl FnMut(usize, Levels<S>),
    ) {
        let (lanes, (first, len)) = (S::u8s::LEN, self.span);
        let places = (0..len.min(BATCH) / lanes).map(|vector| vector * lanes);
        let mut least_blue = S::u8s::splat(simd, u8::MAX);
        macro_rules! for_each {
            ($at:ident => $levels:expr) => {
                for $at in places {
                    let [r, g, b]: Levels<S> = $levels;
                    least_blue = least_blue.min(b);
                    take($at, [r, g, b]);
                }
            };
        }
        match (self.runs, self.channels) {
            (Runs::Interleaved(bytes), 3) if self.is_reversed => for_each!(at => {
                let [b, g, r] = shuffles::split_rgb(simd, fetching_ahead::<S, _, _>(&bytes[3 * (first + at)..], 3));
                [r, g, b]
            }),
            (Runs::Interleaved(bytes), 3) => {
                let bytes = &bytes[3 * first..][..3 * len];
                for_each!(at => shuffles::split_rgb(simd, fetching_ahead::<S, _, _>(&bytes[3 * at..], 3)));
            }
            (Runs::Interleaved(bytes), _) => for_each!(at => {
                let pixels = load(simd, fetching_ahead::<S, _, _>(&bytes[4 * (first + at)..], 4));
                let (levels, alpha) = shuffles::split_rgba(simd, pixels);
                store::<S, 1>([alpha], &mut aside.alpha[at..]);
                levels
            }),
            (Runs::Planar(planes), channels) => {
                if channels == 4 {
                    aside.alpha[..len].copy_from_slice(&planes[3][first..][..len]);
                }
                let planes =
                    each!(c => &planes[if self.is_reversed { 2 - c } else { c }][first..][..len]);
                for_each!(at => each!(c => load::<S, 1>(simd, fetching_ahead::<S, _, _>(&planes[c][at..], 1))[0]));
            }
        }
        aside.least_blue = least_blue.reduce_min();
    }

    /// Shows `take` each place, with bytes that are zero for the pixels below `black_below` in all
    /// channels, and full for the others.
    #[inline(always)]
    pub fn find_black<S: FixedPoint>(
        self,
        simd: S,
        (aside, black_below): (&mut Aside, u8),
        mut take: impl FnMut(usize, S::u8s),
    ) {
        let [full, zero] = [S::u8s::splat(simd, u8::MAX), S::u8s::splat(simd, 0)];
        self.read(
            simd,
            aside,
            #[inline(always)]
            |at, [r, g, b]| take(at, r.max(g).max(b).simd_ge(black_below).select(full, zero)),
        );
    }
}

impl Sink<'_> {
    /// Writes what `give` has for each place of the batch at `span`.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        (first, len): (usize, usize),
        aside: &Aside,
        give: impl Fn(usize) -> Levels<S>,
    ) {
        let lanes = S::u8s::LEN;
        let places = (0..len.min(BATCH) / lanes).map(|vector| vector * lanes);
        macro_rules! for_each {
            ($at:ident, $levels:ident => $body:expr) => {
                for $at in places {
                    let $levels = give($at);
                    $body;
                }
            };
        }
        match self {
            Self::Bytes(Runs::Interleaved(bytes), 3) => {
                let bytes = &mut bytes[3 * first..][..3 * len];
                for_each!(at, levels => shuffles::join_rgb(simd, levels, fetching_ahead::<S, _, _>(&mut bytes[3 * at..], 3)));
            }
            Self::Bytes(Runs::Interleaved(bytes), _) => {
                let bytes = &mut bytes[4 * first..][..4 * len];
                for_each!(at, levels => {
                    let [alpha] = load(simd, &aside.alpha[at..]);
                    store::<S, 4>(shuffles::join_rgba::<S>(levels, alpha), fetching_ahead::<S, _, _>(&mut bytes[4 * at..], 4));
                });
            }
            Self::Bytes(Runs::Planar([r, g, b, alpha]), channels) => {
                if *channels == 4 {
                    alpha[first..][..len].copy_from_slice(&aside.alpha[..len]);
                }
                let planes =
                    [&mut r[first..][..len], &mut g[first..][..len], &mut b[first..][..len]];
                for_each!(at, levels => for c in 0..3 {
                    store::<S, 1>([levels[c]], fetching_ahead::<S, _, _>(&mut planes[c][at..], 1));
                });
            }
            Self::Floats([r, g, b], lines) => {
                let (planes, lines) = (
                    [&mut r[first..][..len], &mut g[first..][..len], &mut b[first..][..len]],
                    *lines,
                );
                for_each!(at, levels => for c in 0..3 {
                    store_scaled(simd, levels[c], lines[c], fetching_ahead::<S, _, _>(&mut planes[c][at..][..lanes], 1));
                });
            }
        }
    }
}

/// Returns `samples`, and starts to fetch the vector of pixels that is a batch further on. The CPU
/// stops reading ahead by itself during the loops in between.
#[inline(always)]
fn fetching_ahead<S: Simd, T, R: Deref<Target = [T]>>(samples: R, channels: usize) -> R {
    let next = samples.as_ptr().wrapping_add(channels * BATCH);
    for line in 0..(channels * S::u8s::LEN * size_of::<T>()).div_ceil(LINE) {
        memory::prefetch(next.wrapping_byte_add(line * LINE));
    }
    samples
}

#[inline(always)]
fn store_scaled<S: Simd>(simd: S, levels: S::u8s, [gain, offset]: [f32; 2], values: &mut [f32]) {
    let lanes = S::f32s::LEN;
    for part in 0..4 {
        let fractions = S::f32s::from_fn(
            simd,
            #[inline(always)]
            |lane| levels[part * lanes + lane].to_fraction(),
        );
        fractions.mul_add(gain, offset).store_slice(&mut values[part * lanes..][..lanes]);
    }
}

/// Calls `batch` for all `pixels`. Those past the last whole vector go by way of padded copies.
pub fn in_batches(
    source: Source<'_>,
    sink: &mut Sink<'_>,
    mut batch: impl FnMut(Source<'_>, &mut Sink<'_>),
) {
    let pixels = source.span.1;
    let whole = pixels / WIDEST * WIDEST;
    for first in (0..whole).step_by(BATCH) {
        batch(Source { span: (first, BATCH.min(whole - first)), ..source }, sink);
    }
    if whole == pixels {
        return;
    }
    let mut padded = [[0; 4 * WIDEST]; 4];
    let runs = match source.runs {
        Runs::Interleaved(bytes) => {
            Runs::Interleaved(pad(&bytes[whole * source.channels..], &mut padded[0]))
        }
        Runs::Planar(planes) => {
            let mut rests = planes.iter().map(|plane| plane.get(whole..).unwrap_or_default());
            Runs::Planar(padded.each_mut().map(|own| pad(rests.next().unwrap_or_default(), own)))
        }
    };
    let source = Source { runs: &runs, span: (0, WIDEST), ..source };
    let (mut bytes, mut floats) = ([[0; 4 * WIDEST]; 4], [[0.0; WIDEST]; 3]);
    match sink {
        Sink::Bytes(Runs::Interleaved(all), channels) => {
            batch(source, &mut Sink::Bytes(Runs::Interleaved(&mut bytes[0]), *channels));
            unpad(&bytes[0], &mut all[whole * *channels..]);
        }
        Sink::Bytes(Runs::Planar(planes), channels) => {
            let runs = Runs::Planar(bytes.each_mut().map(|plane| &mut plane[..]));
            batch(source, &mut Sink::Bytes(runs, *channels));
            (0..*channels).for_each(|c| unpad(&bytes[c], &mut planes[c][whole..]));
        }
        Sink::Floats(planes, lines) => {
            batch(source, &mut Sink::Floats(floats.each_mut().map(|plane| &mut plane[..]), *lines));
            (0..3).for_each(|c| unpad(&floats[c], &mut planes[c][whole..]));
        }
    }
}

fn pad<'a>(rest: &[u8], padded: &'a mut [u8]) -> &'a [u8] {
    padded[..rest.len()].copy_from_slice(rest);
    padded
}

fn unpad<T: Copy>(padded: &[T], rest: &mut [T]) {
    rest.copy_from_slice(&padded[..rest.len()]);
}
