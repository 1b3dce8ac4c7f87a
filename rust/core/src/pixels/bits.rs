//! How many bits of its samples an image uses. This is the one place that decides it.
//!
//! Cameras store 8 to 14 bits in 16-bit samples, and nothing but the values says so. Bits are
//! `None` for bytes and floats that use their whole range.

use ndarray::{ArrayView2, ArrayView3};

use crate::math::linalg::{self, Vec3};
use crate::pixels::{Image, Sample, typed};

const DEPTHS: [u8; 5] = [8, 10, 12, 14, 16];
/// What a dark image is taken for; the other depths need pale spots as proof.
const USUAL_DEPTHS: [u8; 2] = [12, 16];
/// Flat-field correction and sharpening push values up to this factor past full scale.
const OVERSHOOT: f64 = 1.1;
/// No image is brighter than its white point by more than this factor.
const BEYOND_WHITE: f64 = 1.4;
/// Sections have pale spots, with this share of full scale in every channel.
const PALE: f64 = 0.4;
/// It takes this share to overrule an expected depth, or if a mask may have picked the nuclei.
const VERY_PALE: f64 = 0.6;
/// A smaller image may be a part of one nucleus, so its pale spots prove nothing.
const LEAST_AREA: usize = 64;
/// The brightest channel of a section reaches this share, which sets them apart from a deeper dark tile.
const WELL_LIT: f64 = 0.8;
/// From this share of the sample type's range on, a value is white padding or a stuck pixel.
const SATURATED: f32 = 0.99;
/// One pixel in so many may be a hot one, beyond the depth of the data.
const HOT_PIXEL_RARITY: usize = 200;
/// Against an expected depth, it takes one pixel in so many to prove a greater one.
const DEEPER_RARITY: usize = 8;
/// Pixels to judge by, and the most to look at when padding or a mask hides the rest.
const WANTED_PIXELS: usize = 1024;
const MOST_PROBES: usize = 64 * 1024;

/// What the pixels of an image say of its bits. The default says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Depth {
    /// False if the image is too dark to tell, so that `bits` is a guess.
    pub is_sure: bool,
    /// `None` for the whole range of a byte or float, and if no pixel counts.
    pub bits: Option<u8>,
}

impl Depth {
    /// The largest value of the data, as a fraction of the sample type's.
    pub fn full_scale(self) -> f64 {
        full_scale(self.bits)
    }

    /// A white point of any depth, for data of this one.
    pub fn white(self, white: Vec3) -> Vec3 {
        if self == Self::default() { white } else { white_at(white, self.bits) }
    }

    /// Of images that are pooled, those of the highest rank decide: the others were only dark.
    pub fn rank(self) -> (bool, u8) {
        (self.is_sure, self.bits.unwrap_or(if self.is_sure { 16 } else { 0 }))
    }

    /// A plain number, for pickles.
    pub fn to_number(self) -> u8 {
        2 * self.bits.unwrap_or(0) + u8::from(self.is_sure)
    }

    /// The reverse of [`to_number`](Self::to_number).
    pub fn from_number(number: u8) -> Self {
        Self { is_sure: number % 2 == 1, bits: DEPTHS.into_iter().find(|&bits| bits == number / 2) }
    }
}

/// The largest value of `bits`, as a fraction of 16 bits.
pub fn full_scale(bits: Option<u8>) -> f64 {
    bits.map_or(1.0, |bits| (f64::from(bits).exp2() - 1.0) / 65535.0)
}

/// The bits that a white point far below 1 belongs to.
pub fn of_white(white: Vec3) -> Option<u8> {
    let holds = |&bits: &u8| brightest(white) <= OVERSHOOT * full_scale(Some(bits));
    DEPTHS.into_iter().find(holds).filter(|&bits| bits < 16)
}

/// A white point of any depth, for data of `bits`.
pub fn white_at(white: Vec3, bits: Option<u8>) -> Vec3 {
    linalg::scale(white, full_scale(bits) / full_scale(of_white(white)))
}

/// The depth of an image, by the pixels that are not masked, transparent, black or saturated.
///
/// `white` and `estimated` are the white point and the bits of the staining that the image is said
/// to have. They stand unless the pixels clearly disagree, so that a slide's dark tiles keep them.
pub fn of_image(
    image: Image<'_>,
    mask: Option<ArrayView2<'_, bool>>,
    white: Option<Vec3>,
    estimated: Option<u8>,
) -> Depth {
    let sure = |bits| Depth { is_sure: true, bits };
    let is_wide = matches!(image, Image::U16(_));
    let expected = white.and_then(of_white).or(estimated.filter(|_| is_wide));
    if !is_wide && expected.is_none() {
        return sure(None);
    }
    let Some(levels) = typed!(Image, image, view => Levels::of(view, mask)) else {
        return Depth::default();
    };
    let fits = expected.is_some() && levels.bright <= OVERSHOOT * full_scale(expected);
    if !is_wide {
        return sure(expected.filter(|_| fits));
    }

    let lit = white.map_or(1.0, |white| brightest(white_at(white, None)));
    let ceiling = OVERSHOOT.min(BEYOND_WHITE * lit);
    let holds = |&bits: &u8| levels.brightest <= ceiling * full_scale(Some(bits));
    let least = DEPTHS.into_iter().find(holds).unwrap_or(16);
    let scale = full_scale(Some(least));
    let pale = if fits || levels.is_mostly_masked { VERY_PALE } else { PALE };
    let has_pale_spots = levels.palest >= pale * scale && image.area() >= LEAST_AREA;
    if fits {
        let is_shallower = has_pale_spots && levels.brightest >= WELL_LIT * scale;
        return sure(if is_shallower { expected.min(Some(least)) } else { expected });
    }
    if has_pale_spots || USUAL_DEPTHS.contains(&least) {
        return sure(Some(least));
    }
    Depth { is_sure: false, bits: USUAL_DEPTHS.into_iter().find(holds) }
}

fn brightest([red, green, blue]: Vec3) -> f64 {
    red.max(green).max(blue)
}

/// Quantiles over the pixels that count, as fractions of the sample type's range.
struct Levels {
    /// Of each pixel's highest channel: the top, short of hot pixels.
    brightest: f64,
    /// Of the same: what a fair share of the pixels reach.
    bright: f64,
    /// Of each pixel's lowest channel: the top, short of hot pixels.
    palest: f64,
    is_mostly_masked: bool,
}

impl Levels {
    fn of<T: Sample>(view: ArrayView3<'_, T>, mask: Option<ArrayView2<'_, bool>>) -> Option<Self> {
        let (rows, columns, channels) = view.dim();
        let counts = |&(row, column): &(usize, usize)| {
            mask.is_none_or(|mask| mask[(row, column)])
                && (channels < 4 || view[[row, column, 3]] > T::default())
        };
        let extremes = |(row, column)| {
            let [red, green, blue] = [0, 1, 2].map(|c| view[[row, column, c]].to_fraction());
            (red.min(green).min(blue), red.max(green).max(blue))
        };
        let (mut lows, mut highs): (Vec<f32>, Vec<f32>) = scattered(rows, columns)
            .take(MOST_PROBES.min(4 * rows * columns))
            .filter(counts)
            .map(extremes)
            .filter(|&(_, high)| high > 0.0 && (high < SATURATED || size_of::<T>() != 2))
            .take(WANTED_PIXELS)
            .unzip();
        let top = |values: &mut [f32], rarity: usize| {
            let rank = values.len().checked_sub(1 + values.len() / rarity)?;
            Some(f64::from(*values.select_nth_unstable_by(rank, f32::total_cmp).1))
        };
        let places = scattered(rows, columns).take(WANTED_PIXELS.min(rows * columns));
        let is_mostly_masked = mask.is_some_and(|mask| {
            places.map(|place| if mask[place] { -1 } else { 1 }).sum::<i32>() > 0
        });
        Some(Self {
            is_mostly_masked,
            brightest: top(&mut highs, HOT_PIXEL_RARITY)?,
            bright: top(&mut highs, DEEPER_RARITY)?,
            palest: top(&mut lows, HOT_PIXEL_RARITY)?,
        })
    }
}

/// Positions of which every beginning covers an image evenly: steps by the plastic ratio's powers.
fn scattered(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    let along = |fraction: u64, side: usize| ((u128::from(fraction) * side as u128) >> 64) as usize;
    (1_u64..).map(move |n| {
        let (y, x) = (n.wrapping_mul(0xc13f_a9a9_02a6_328f), n.wrapping_mul(0x91e1_0da5_c79e_7b1d));
        (along(y, rows), along(x, columns))
    })
}
