//! What the colour of one pixel says about it, beyond whether it is tissue.

use super::tissue::{self, TissueTest, flags_of};
use crate::pixels::{BLOCK, Block};

/// Black, transparent or masked out. It has no other flag.
pub const PADDING: u8 = 1;
/// Denser than glass.
pub const STAINED: u8 = 1 << 1;
/// It passes the [`TissueTest`].
pub const TISSUE: u8 = 1 << 2;
/// The colour of green or blue pen, on glass or over tissue.
pub const COLORED_PEN: u8 = 1 << 3;
/// The colour of black pen, of deep blue pen, or of tissue under either.
pub const DARK_PEN: u8 = 1 << 4;
/// Not pen by itself, but what its pale edge looks like: anything that is not pink or brown.
pub const PEN_EDGE: u8 = 1 << 5;
/// The colour of navy pen over tissue, but also of dark nuclei.
pub const NAVY: u8 = 1 << 6;

/// Pen lies on top of the tissue's density, and adds at least this much red to it.
const PEN_DENSITY: f32 = 1.5;
/// Under dark pen, channels differ by less than this share of what the least has beyond this.
const GREY: (f32, f32) = (0.47, 0.5);
/// The noise of a difference of two channels.
const NOISE: f32 = 0.1;

/// The flags of each density of `block`.
pub fn classify(test: TissueTest, block: &Block) -> [u8; BLOCK] {
    flags_of(
        block,
        #[inline(always)]
        move |od| flags(test, od),
    )
}

#[inline(always)]
fn flags(test: TissueTest, od: [f32; 3]) -> u32 {
    let ([r, g, b], least, most) = (od, tissue::least(od), tissue::most(od));
    let is_cold = (r > PEN_DENSITY) & !test.expects_cyan;
    // Dark nuclei can be as blue as pen, but they absorb more of the green and blue light too.
    let is_blue = is_cold & (r > 0.85 * g) & (b < 0.5 * r);
    let is_navy = is_cold & (r > 0.62 * g) & (b < 0.8 * r);
    let is_green = (r > 0.5 * PEN_DENSITY) & (g < 0.8 * r) & (g < 1.1 * b) & !test.expects_cyan;
    // A level of noise is more density near black.
    let noise = NOISE * (1.0 + least * least);
    let is_grey =
        (most - least < GREY.0 * (least - GREY.1)) & (b < g + noise) & !test.expects_black;

    let flag = |flag: u8, holds: bool| if holds { u32::from(flag) } else { 0 };
    let stained = u32::from(STAINED)
        | flag(TISSUE, test.is_tissue(od))
        | flag(COLORED_PEN, test.is_pen(od) | is_green)
        | flag(DARK_PEN, is_grey | is_blue)
        | flag(NAVY, is_navy)
        | flag(PEN_EDGE, ((r > g - NOISE) & (b < r + NOISE)) | (r > PEN_DENSITY));
    let visible = if r + g + b > 3.0 * test.limit { stained } else { 0 };
    if tissue::is_padding(od) { PADDING.into() } else { visible }
}

/// How many of `flags` have one of the bits of `wanted`.
pub fn count(flags: &[u8], wanted: u8) -> usize {
    flags.iter().map(|flags| u16::from(flags & wanted != 0)).sum::<u16>().into()
}
