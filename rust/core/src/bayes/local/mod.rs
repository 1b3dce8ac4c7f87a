//! The default model: each pixel keeps its total of stain, and its neighbours tell how to share it.
//!
//! A scan's detail is in lightness and its noise in hue. So density is split into the `total` of the
//! concentrations and two [`Hues`] at right angles to it, and each hue is modelled as in the paper,
//! with another prior:
//!
//! 1. Within a window, hue over total is linear in the total: the colour line of Levin, Lischinski
//!    and Weiss, which follows edges. The prior is Gaussian around that line.
//! 2. Its variance, and that of the noise, are measured in a second window (`evidence`).
//! 3. The posterior mean is a step from the pixel's own hue towards the line.
//!
//! Nothing is measured on the whole image, so tiles with a margin of [`HALO`] join to the last bit.

mod evidence;
mod rows;
mod tile;

use std::ops::Range;

use ndarray::{ArrayViewMut3, Axis, s};

use super::region::Masked;
use crate::math::linalg::{self, Mat3, Vec3};
use crate::runtime::parallel;
use crate::{Profile, Result, Vectors};
pub use evidence::Evidence;
use tile::Tile;

/// How many pixels away the farthest one is that a result depends on: two windows and a neighbour.
pub const HALO: usize = 2 * rows::RADIUS + 1;
/// The most rows in one task. Fewer would spend more of the time on halos.
const TILE_ROWS: usize = 384;
/// The cost of a pixel, as [`parallel::map`] counts it.
const PIXEL_WORK: usize = 4;

/// The hue in which the stains differ most, and the weakest, which two stains leave to noise.
type Hues<T> = [T; 2];

/// The model for one profile.
pub struct Smoother {
    vectors: Vectors,
    /// From density to the total and the hues.
    split: Mat3,
    /// From those to concentrations.
    unmix: Mat3,
    chromogens: [bool; 3],
}

impl Smoother {
    /// The model for the vectors and chromogens of `profile`.
    pub fn new(profile: &Profile) -> Self {
        let (vectors, inverse) = (profile.vectors, profile.vectors.pseudo_inverse());
        let total: Vec3 = inverse.map(|shares| shares.iter().sum());
        let scatter = linalg::product(&linalg::transpose(vectors.matrix()), vectors.matrix());
        let [_, (_, second), (_, third)] = linalg::eigenpairs(scatter);
        let across = |a, b| linalg::unit(linalg::cross(a, b));
        let strongest = across(third, total).unwrap_or(second);
        let weakest = across(total, strongest).unwrap_or(third);
        let axes = [linalg::scale(total, linalg::dot(total, total).recip()), strongest, weakest];
        Self {
            vectors,
            split: linalg::transpose(&[total, strongest, weakest]),
            unmix: linalg::product(&axes, &inverse),
            chromogens: std::array::from_fn(|stain| profile.is_chromogen(stain)),
        }
    }

    /// Writes the concentrations of each image, against its own of the `whites`, to its contiguous
    /// array of `(rows, columns, stains)` if it has one in `outs`. Masked pixels and padding are
    /// solved alone, and have no say in others.
    pub fn run(
        &self,
        batch: &[Masked<'_>],
        whites: impl IntoIterator<Item = Vec3>,
        outs: Vec<ArrayViewMut3<'_, f32>>,
    ) -> Result<Evidence> {
        let (images, mut outs) = (batch.iter().zip(whites), outs.into_iter());
        let tiles: Vec<_> =
            images.flat_map(|(&masked, white)| tiles(masked, white, outs.next())).collect();
        let work = PIXEL_WORK * batch.iter().map(|(image, _)| image.area()).sum::<usize>();
        let parts = parallel::map(tiles, work, |tile| tile.run(self))?;
        Ok(parts.into_iter().fold(Evidence::default(), Evidence::merge))
    }
}

/// Cuts an image, and its output, into tasks.
fn tiles<'a, 'o>(
    (image, mask): Masked<'a>,
    white: Vec3,
    mut out: Option<ArrayViewMut3<'o, f32>>,
) -> Vec<Tile<'a, 'o>> {
    let (height, width, _) = image.dim();
    let mut tiles = Vec::new();
    for rows in even_spans(height, TILE_ROWS) {
        let mut band = take(&mut out, Axis(0), rows.len());
        for columns in even_spans(width, rows::WIDTH - 2 * HALO) {
            let out = take(&mut band, Axis(1), columns.len());
            let (ys, xs) = (with_halo(&rows, height), with_halo(&columns, width));
            tiles.push(Tile {
                size: (rows.len(), columns.len()),
                corner: (ys.start + HALO - rows.start, xs.start + HALO - columns.start),
                mask: mask.map(|mask| mask.slice_move(s![ys.clone(), xs.clone()])),
                image: image.crop(ys, xs),
                white,
                out,
            });
        }
    }
    tiles
}

/// `0..len` in as few parts as are at most `most` long, all about as long.
fn even_spans(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = len.div_ceil(most);
    (0..count).map(move |part| part * len / count..(part + 1) * len / count)
}

fn with_halo(span: &Range<usize>, len: usize) -> Range<usize> {
    span.start.saturating_sub(HALO)..len.min(span.end + HALO)
}

/// Splits the first `len` lines off `rest`.
fn take<'o>(
    rest: &mut Option<ArrayViewMut3<'o, f32>>,
    axis: Axis,
    len: usize,
) -> Option<ArrayViewMut3<'o, f32>> {
    let (first, others) = rest.take()?.split_at(axis, len);
    *rest = Some(others);
    Some(first)
}
