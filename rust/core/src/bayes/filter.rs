//! The spectral solver: concentrations as a filter of the density.

use std::array::from_fn;

use fearless_simd::f32x4;
use ndarray::ArrayViewMut3;

use super::spectrum::{EIGENVALUES, ENTRY, NODES, PerNode, Positions, Spectrum};
use super::transform::Coefficients;
use super::updates::{Concentrations, MapProducts, PrecisionMatrix, Unexplained};
use crate::simd::{Simd, SimdBase, SimdFloat, each, vectorized};
use crate::{Result, Vectors};

/// The weight of each channel of the density at each node.
type Weights = [PerNode; 3];

/// Each stain's weights, and the spectrum that they act on.
pub struct Filter<'a> {
    spectrum: &'a Spectrum,
    weights: Vec<Weights>,
}

impl<'a> Filter<'a> {
    /// The filter that gives least-squares concentrations.
    pub fn least_squares(spectrum: &'a Spectrum, vectors: &Vectors) -> Self {
        let inverse = vectors.pseudo_inverse();
        let weights = (0..vectors.count()).map(|stain| each!(c => [inverse[c][stain]; NODES]));
        Self { spectrum, weights: weights.collect() }
    }

    /// Replaces one stain's weights, and returns the squared norm of the change in its map.
    fn replace(&mut self, stain: usize, weights: &Weights) -> f64 {
        let old = &self.weights[stain];
        let change = vectorized!(simd => squared_distance(simd, self.spectrum, old, weights));
        self.weights[stain] = *weights;
        change
    }

    /// The filter in the form that is applied to pixels.
    pub fn table(&self) -> Table {
        let weight = |stain: usize, c: usize, node: usize| {
            self.weights.get(stain).map_or(0.0, |weights| weights[c][node] as f32)
        };
        Table((0..NODES).map(|node| each!(c => from_fn(|stain| weight(stain, c, node)))).collect())
    }
}

impl Concentrations for Filter<'_> {
    fn solve(&mut self, stain: usize, precision: &PrecisionMatrix, z: &Unexplained) -> Result<f64> {
        let mut solution = z.vector.map(|weight| [weight; NODES]);
        let eigenvalues = &EIGENVALUES;
        vectorized!(_simd => {
            for (other, overlap) in self.weights.iter().zip(z.overlaps) {
                for (own, other) in solution.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
                    *own -= overlap * other;
                }
            }
            for node in 0..NODES {
                let gain = precision.gain(eigenvalues[node]);
                for channel in &mut solution {
                    channel[node] *= gain;
                }
            }
        });
        Ok(self.replace(stain, &solution))
    }

    fn moments(&mut self) -> Result<MapProducts> {
        let mut moments = MapProducts::default();
        for stain in 0..self.weights.len() {
            vectorized!(simd => add_moments(simd, self, stain, &mut moments));
        }
        Ok(moments)
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &PerNode, node: usize) -> S::f64s {
    S::f64s::from_slice(simd, &values[node..][..S::f64s::LEN])
}

#[inline(always)]
fn dot<S: Simd>(a: [S::f64s; 3], b: [S::f64s; 3]) -> S::f64s {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

/// The sum of `c y` at some nodes, for a concentration `c` with these `weights`.
#[inline(always)]
fn with_density<S: Simd>(
    simd: S,
    spectrum: &Spectrum,
    node: usize,
    weights: [S::f64s; 3],
) -> [S::f64s; 3] {
    each!(i => dot::<S>(weights, each!(j => load(simd, spectrum.scatter(ENTRY[i][j]), node))))
}

#[inline(always)]
fn squared_distance<S: Simd>(simd: S, spectrum: &Spectrum, a: &Weights, b: &Weights) -> f64 {
    let mut sum = S::f64s::splat(simd, 0.0);
    for node in (0..NODES).step_by(S::f64s::LEN) {
        let difference = each!(c => load(simd, &a[c], node) - load(simd, &b[c], node));
        sum += dot::<S>(difference, with_density(simd, spectrum, node, difference));
    }
    sum.reduce_sum()
}

#[inline(always)]
fn add_moments<S: Simd>(simd: S, filter: &Filter<'_>, stain: usize, moments: &mut MapProducts) {
    let (zero, eigenvalues) = (S::f64s::splat(simd, 0.0), &EIGENVALUES);
    let (mut totals, mut products, mut roughness) = ([zero; 3], [zero; 3], zero);
    for node in (0..NODES).step_by(S::f64s::LEN) {
        let own = each!(c => load(simd, &filter.weights[stain][c], node));
        let sums = with_density(simd, filter.spectrum, node, own);
        totals = each!(c => totals[c] + sums[c]);
        for (product, other) in products.iter_mut().zip(&filter.weights) {
            *product += dot::<S>(sums, each!(c => load(simd, &other[c], node)));
        }
        let laplacian = load(simd, eigenvalues, node);
        roughness += laplacian * laplacian * dot::<S>(sums, own);
    }
    moments.with_density[stain] = each!(c => totals[c].reduce_sum());
    moments.products[stain] = each!(other => products[other].reduce_sum());
    moments.roughness[stain] = roughness.reduce_sum();
}

/// A [`Filter`] by node, channel and stain.
pub struct Table(Vec<[[f32; 4]; 3]>);

impl Table {
    /// Writes the concentrations of one image.
    pub fn apply(&self, image: Coefficients, out: ArrayViewMut3<'_, f32>) -> Result<()> {
        image.invert(
            |pair, rows| {
                let mut positions = Positions::default();
                positions.locate(rows, pair.eigenvalues);
                vectorized!(simd => self.interpolate(simd, &positions, pair.values));
            },
            out,
        )
    }

    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, positions: &Positions, values: &mut [f32]) {
        let (red, rest) = values.split_at_mut(positions.nodes.len());
        let (green, blue) = rest.split_at_mut(positions.nodes.len());
        let pixels = red.iter_mut().zip(green).zip(blue);
        for (((r, g), b), (&node, &share)) in
            pixels.zip(positions.nodes.iter().zip(&positions.shares))
        {
            let around = &self.0[node as usize..node as usize + 2];
            let below = weighted(simd, &around[0], [*r, *g, *b]);
            let above = weighted(simd, &around[1], [*r, *g, *b]);
            [*r, *g, *b, _] = (above - below).mul_add(share, below).to_array();
        }
    }
}

#[inline(always)]
fn weighted<S: Simd>(simd: S, weights: &[[f32; 4]; 3], density: [f32; 3]) -> f32x4<S> {
    let [r, g, b] = each!(c => f32x4::load_array(simd, weights[c]));
    r.mul_add(density[0], g.mul_add(density[1], b * density[2]))
}
