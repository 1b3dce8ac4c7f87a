//! The native solvers, on the pixels that another tool would choose and with its percentiles.

use crate::estimate::{Densities, Plane, nmf, order};
use crate::math::linalg::{self, Vec3};
use crate::pixels::{Block, Image, Pipeline};
use crate::runtime::{interrupt, memory};
use crate::simd::{MAX_LANES, Precision, Simd, SimdBase, SimdMask, each, vectorized};
use crate::{Result, Vectors};

/// Which pixels count as tissue.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// Those marked in a mask, which holds one value for each pixel, row by row.
    Mask(&'a [bool]),
    /// Those with at least this density in every channel.
    LeastDensity(f32),
}

/// How a percentile falls between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    /// On the line between them.
    Interpolated,
    /// On the nearer, or the one of even rank.
    Nearest,
}

impl Rank {
    fn of(self, q: f64, count: usize) -> f64 {
        let rank = q / 100.0 * count.saturating_sub(1) as f64;
        if self == Self::Nearest { rank.round_ties_even() } else { rank }
    }

    /// The `q`th percentile of `values`; zero without any.
    pub fn percentile(self, values: &[f32], q: f64) -> f64 {
        match self {
            Self::Interpolated => order::percentile(values, q),
            Self::Nearest => order::ranked(values, self.of(q, values.len()) as usize)[0].into(),
        }
    }
}

/// The densities, by `pipeline`, of all the pixels of `image` that `selection` admits.
pub fn select(
    image: Image<'_>,
    pipeline: &Pipeline,
    selection: Selection<'_>,
) -> Result<Densities> {
    let mut planes = each!(_c => memory::room_for(image.area() + MAX_LANES)?);
    for (top, strip) in image.strips() {
        interrupt::check()?;
        pipeline.each_block(strip, Precision::Float, &mut |start, block| {
            let start = top * image.dim().1 + start;
            let count = vectorized!(simd => keep(simd, block, selection, start));
            for (plane, kept) in planes.iter_mut().zip(&block.planes) {
                plane.extend_from_slice(&kept[..count]);
            }
        })?;
    }
    Ok(Densities::from_planes(planes))
}

/// Moves the selected pixels of the block at `start` to its front, and counts them.
#[inline(always)]
fn keep<S: Simd>(simd: S, block: &mut Block, selection: Selection<'_>, start: usize) -> usize {
    let (len, lanes) = (block.len, S::f32s::LEN);
    let [red, green, blue, margins] = &mut block.planes;
    match selection {
        Selection::Mask(mask) => {
            for (margin, &is_tissue) in margins.iter_mut().zip(&mask[start..start + len]) {
                *margin = f32::from(is_tissue) - 1.0;
            }
        }
        Selection::LeastDensity(least) => {
            let lesser = |a: f32, b: f32| if a < b { a } else { b };
            for i in 0..margins.len() {
                margins[i] = lesser(lesser(red[i], green[i]), blue[i]) - least;
            }
        }
    }
    margins[len..].fill(-1.0);

    let mut count = 0;
    for index in 0..len.div_ceil(lanes) {
        let is_kept =
            S::f32s::from_slice(simd, &block.planes[3][index * lanes..][..lanes]).simd_ge(0.0);
        let density = block.load(simd, index);
        for c in 0..3 {
            density[c].compress(is_kept).store_slice(&mut block.planes[c][count..][..lanes]);
        }
        count += is_kept.to_bitmask().count_ones() as usize;
    }
    count
}

/// The pixels of several images together.
pub fn pool(parts: &[&Densities]) -> Densities {
    Densities::from_planes(
        each!(c => parts.iter().map(|part| part.planes()[c]).collect::<Vec<_>>().concat()),
    )
}

/// Macenko's hematoxylin and eosin: the directions at the `q`th percentile of angle from either
/// end, in the mean of the principal planes of `planes_of`. `None` if they coincide.
pub fn macenko(
    tissue: &Densities,
    planes_of: &[&Densities],
    q: f64,
    rank: Rank,
) -> Option<[Vec3; 2]> {
    let mut plane = Plane { axes: [[0.0; 3]; 2], variances: [0.0; 2] };
    for part in planes_of {
        for (mean, axis) in plane.axes.iter_mut().zip(Plane::of(part, true).axes) {
            *mean = linalg::add(*mean, linalg::scale(axis, 1.0 / planes_of.len() as f64));
        }
    }
    let angles = plane.angles(tissue);
    let rows = [q, 100.0 - q].map(|q| plane.direction(angles.at(rank.of(q, tissue.len()))));
    Vectors::new(&rows).ok().map(|_| hematoxylin_first(rows))
}

/// Vahadane's hematoxylin and eosin.
pub fn vahadane(tissue: &Densities, sparsity: f64) -> Result<[Vec3; 2]> {
    let [first, second, _] = *nmf::solve(tissue, sparsity)?.matrix();
    Ok(hematoxylin_first([first, second]))
}

/// Hematoxylin is taken to be the stain that absorbs more red.
fn hematoxylin_first([a, b]: [Vec3; 2]) -> [Vec3; 2] {
    if a[0] > b[0] { [a, b] } else { [b, a] }
}
