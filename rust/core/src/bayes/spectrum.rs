//! All that the iterations need to know of the pixels: a histogram over frequency.
//!
//! The cosine basis diagonalises the Laplacian. There, each coefficient of a concentration is the
//! density's coefficient times weights that depend on the eigenvalue alone, so every sum in
//! equations 23 to 37 follows from the 3x3 scatter of the density at each eigenvalue. A coefficient
//! is shared between the two nearest nodes, which leaves an error of second order in their spacing.

use std::array::from_fn;

use fearless_simd::f32x8;

use super::dct::Dct;
use super::transform::{Coefficients, ColumnPair, PASS_WORK, TASK_PIXELS};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::pixels::{Image, Pipeline};
use crate::runtime::parallel;
use crate::simd::{ROUNDER, Simd, SimdBase, SimdFloat, each, vectorized};
use crate::{Error, Result};

/// The number of nodes. They are evenly spaced in the root of the eigenvalue, like frequencies.
pub const NODES: usize = 1024;
/// Where the scatter's entry for two channels is kept.
pub const ENTRY: [[usize; 3]; 3] = [[0, 1, 2], [1, 3, 4], [2, 4, 5]];
const COUNT: usize = 6;

/// One number for each node.
pub type PerNode = [f64; NODES];

/// The Laplacian's eigenvalue at each node, from 0 to 2.
pub static EIGENVALUES: PerNode = {
    let (mut eigenvalues, mut node) = ([0.0; NODES], 0);
    while node < NODES {
        let root = node as f64 / (NODES - 1) as f64;
        eigenvalues[node] = 2.0 * (root * root);
        node += 1;
    }
    eigenvalues
};

/// The spectral statistics of any number of images. They add up.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    /// The six entries of the scatter, and the number of coefficients.
    planes: Box<[PerNode; 7]>,
    /// The density summed over all pixels, which lets the white point be changed afterwards.
    total: Vec3,
}

impl Default for Spectrum {
    fn default() -> Self {
        Self { planes: Box::new([[0.0; NODES]; 7]), total: [0.0; 3] }
    }
}

impl Spectrum {
    /// The spectrum of transformed images.
    pub(super) fn of_coefficients(images: &[&Coefficients]) -> Result<Self> {
        let pairs = images
            .iter()
            .flat_map(|image| image.column_pairs().map(|pair| (pair, image.row_eigenvalues())));
        let tasks = grouped(pairs, |(_, rows)| 2 * rows.len());
        let work = images.iter().map(|image| image.area()).sum::<usize>() * PASS_WORK;
        let parts = parallel::map(tasks, work, |pairs| Ok(Self::of_columns(&pairs)))?;
        let mut spectrum = Self::sum(parts);
        for image in images {
            let total = image.total();
            spectrum.add_constant(|i, j| total[i] * total[j] / image.area() as f64);
            spectrum.total = linalg::add(spectrum.total, total);
        }
        Ok(spectrum)
    }

    /// The spectrum of what `density` makes of `images`, none of which is empty.
    pub(super) fn of_images(density: &Pipeline, images: Vec<Image<'_>>) -> Result<Self> {
        let work = images.iter().map(Image::area).sum::<usize>() * 3 * PASS_WORK;
        let of_group = |group: Vec<Image<'_>>| {
            let transformed = group.into_iter().map(|image| Coefficients::new(density, image));
            let transformed = transformed.collect::<Result<Vec<_>>>()?;
            Self::of_coefficients(&transformed.iter().collect::<Vec<_>>())
        };
        parallel::map(grouped(images, Image::area), work, of_group).map(Self::sum)
    }

    fn of_columns(pairs: &[(ColumnPair<&[f32]>, &[f32])]) -> Self {
        let mut spectrum = Self::default();
        let mut nodes = vec![Sums([0.0; 8]); NODES];
        let mut positions = Positions::default();
        for (pair, rows) in pairs {
            let channels: [&[f32]; 3] = from_fn(|c| &pair.values[2 * rows.len() * c..]);
            positions.locate(rows, pair.eigenvalues);
            vectorized!(simd => scatter(simd, channels, &positions, pair.is_full, &mut nodes));
        }
        for (entry, plane) in spectrum.planes.iter_mut().enumerate() {
            *plane = from_fn(|node| nodes[node].0[entry].into());
        }
        spectrum
    }

    fn sum(parts: Vec<Self>) -> Self {
        parts.into_iter().reduce(|total, part| total.merge(&part)).unwrap_or_default()
    }

    /// The spectrum of both sets of images together.
    pub fn merge(mut self, other: &Self) -> Self {
        let own = self.planes.as_flattened_mut();
        for (own, other) in own.iter_mut().zip(other.planes.as_flattened()) {
            *own += other;
        }
        self.total = linalg::add(self.total, other.total);
        self
    }

    /// The spectrum of densities measured against the white point `to` instead of `from`. That
    /// adds a constant, which only the first node sees.
    pub fn with_white(mut self, from: Vec3, to: Vec3) -> Self {
        let shift: Vec3 = from_fn(|c| (to[c] / from[c]).ln());
        let (pixels, total) = (self.pixels(), self.total);
        self.add_constant(|i, j| {
            shift[i] * total[j] + total[i] * shift[j] + pixels * shift[i] * shift[j]
        });
        self.total = linalg::add(total, linalg::scale(shift, pixels));
        self
    }

    /// Adds the `product` of each two channels to the first node.
    fn add_constant(&mut self, product: impl Fn(usize, usize) -> f64) {
        for i in 0..3 {
            for j in i..3 {
                self.planes[ENTRY[i][j]][0] += product(i, j);
            }
        }
    }

    /// The number of pixels.
    pub fn pixels(&self) -> f64 {
        self.counts().iter().sum::<f64>().round()
    }

    /// The number of coefficients at each node.
    pub(super) fn counts(&self) -> &PerNode {
        &self.planes[COUNT]
    }

    /// One [`ENTRY`] of the scatter at each node.
    #[inline(always)]
    pub(super) fn scatter(&self, entry: usize) -> &PerNode {
        &self.planes[entry]
    }

    /// The sum of all squared densities.
    pub(super) fn energy(&self) -> f64 {
        (0..3).map(|c| self.planes[ENTRY[c][c]].iter().sum::<f64>()).sum()
    }

    /// The mean scatter of one coefficient, each counted by the `weight` of its eigenvalue.
    pub(super) fn mean_scatter(&self, weight: impl Fn(f64) -> f64) -> Mat3 {
        let weights = EIGENVALUES.map(weight);
        let sums = self
            .planes
            .each_ref()
            .map(|plane| ndarray::aview1(plane).dot(&ndarray::aview1(&weights)));
        ENTRY.map(|row| row.map(|entry| sums[entry] / sums[COUNT].max(f64::MIN_POSITIVE)))
    }

    /// All numbers, for pickling.
    pub fn to_numbers(&self) -> Vec<f64> {
        [self.planes.as_flattened(), &self.total].concat()
    }

    /// The reverse of [`to_numbers`](Self::to_numbers).
    pub fn from_numbers(numbers: &[f64]) -> Result<Self> {
        let (planes, total) = numbers.as_chunks::<NODES>();
        match (planes.to_vec().try_into(), total.try_into()) {
            (Ok(planes), Ok(total)) => Ok(Self { planes, total }),
            _ => Err(Error::Option(
                "this spectrum is from another version; summarize the images again".into(),
            )),
        }
    }
}

/// How many of a rectangle's eigenvalues, each multiplied by `factor <= 1`, fall on each node.
pub fn count_eigenvalues(rows: usize, columns: usize, factor: f32) -> PerNode {
    let scaled = |len| Dct::of_len(len).eigenvalues.iter().map(|own| own * factor).collect();
    let (down, across): (Vec<f32>, Vec<f32>) = (scaled(rows), scaled(columns));
    let (mut counts, mut positions) = ([0.0; NODES], Positions::default());
    for pair in across.chunks(2) {
        positions.locate(&down, [pair[0], pair[pair.len() - 1]]);
        for (&node, &share) in positions.nodes.iter().zip(&positions.shares).step_by(3 - pair.len())
        {
            counts[node as usize] += 1.0 - f64::from(share);
            counts[node as usize + 1] += f64::from(share);
        }
    }
    counts
}

/// Where the coefficients of a column pair lie among the nodes.
#[derive(Default)]
pub struct Positions {
    /// The node below each coefficient.
    pub nodes: Vec<u32>,
    /// How far each coefficient is on the way to the next node.
    pub shares: Vec<f32>,
}

impl Positions {
    /// Finds the positions, given what the `rows` and the two `columns` add to the eigenvalues.
    pub fn locate(&mut self, rows: &[f32], columns: [f32; 2]) {
        const LAST: f32 = (NODES - 1) as f32;
        self.nodes.resize(2 * rows.len(), 0);
        self.shares.resize(2 * rows.len(), 0.0);
        let (nodes, shares) =
            (self.nodes.as_chunks_mut::<2>().0, self.shares.as_chunks_mut::<2>().0);
        vectorized!(_simd => for ((row, nodes), shares) in rows.iter().zip(nodes).zip(shares) {
            for side in 0..2 {
                let position = ((row + columns[side]) * (0.5 * LAST * LAST)).sqrt();
                let below = if position < LAST - 0.5 { position - 0.5 } else { LAST - 1.0 } + ROUNDER;
                nodes[side] = below.to_bits() & (NODES as u32 - 1);
                shares[side] = position - (below - ROUNDER);
            }
        });
    }
}

/// One node's entries of a [`Spectrum`], over one task.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Sums([f32; 8]);

/// Adds the products of a column pair's channels, and a count, to the nodes around each.
#[inline(always)]
fn scatter<S: Simd>(
    simd: S,
    channels: [&[f32]; 3],
    positions: &Positions,
    is_full: bool,
    nodes: &mut [Sums],
) {
    // Neighbours add to the same nodes and would wait for each other, so distant ones take turns.
    const RUNS: usize = 4;
    let len = positions.nodes.len();
    let (shares, channels) = (&positions.shares[..len], each!(c => &channels[c][..len]));
    let run = len.div_ceil(RUNS).next_multiple_of(2);
    for offset in (0..run).step_by(if is_full { 1 } else { 2 }) {
        for turn in 0..RUNS {
            let index = turn * run + offset;
            if index >= len {
                break;
            }
            let [r, g, b] = each!(c => channels[c][index]);
            let products = f32x8::load_array(simd, [r, r, r, g, g, b, 1.0, 0.0])
                * f32x8::load_array(simd, [r, g, b, g, b, b, 1.0, 0.0]);
            let (node, share) = (positions.nodes[index] as usize, shares[index]);
            for (Sums(sums), share) in nodes[node..node + 2].iter_mut().zip([1.0 - share, share]) {
                products.mul_add(share, f32x8::load_array(simd, *sums)).store_array(sums);
            }
        }
    }
}

/// `items` in order, in groups of about one task's worth of pixels.
fn grouped<T>(items: impl IntoIterator<Item = T>, pixels: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut groups, mut room) = (Vec::<Vec<T>>::new(), 0_usize);
    for item in items {
        if room == 0 {
            groups.push(Vec::new());
            room = TASK_PIXELS;
        }
        room = room.saturating_sub(pixels(&item));
        groups.last_mut().expect("a group is open").push(item);
    }
    groups
}
