//! The conjugate-gradient solver: equation 23 on any region, without a transform or a matrix.

use ndarray::ArrayViewMut3;

use super::region::{Plane, RUN, Region, dot};
use super::updates::{Concentrations, MapProducts, PrecisionMatrix, Unexplained};
use crate::math::linalg::{self, IDENTITY};
use crate::simd::vectorized;
use crate::{Result, Vectors};

/// A solve ends when the residual is this share of the right-hand side.
const TOLERANCE: f64 = 1e-5;

/// The work planes of conjugate gradients.
struct Solver<'r, 'a> {
    region: &'r Region<'a>,
    /// Before a solve, its right-hand side.
    residual: Plane,
    direction: Plane,
    /// The Laplacian of what was last [`measure`]d.
    filtered: Plane,
    /// Whether every solve so far reached the tolerance.
    has_converged: bool,
}

impl<'r, 'a> Solver<'r, 'a> {
    fn new(region: &'r Region<'a>) -> Result<Self> {
        let (residual, direction, filtered) = (region.plane()?, region.plane()?, region.plane()?);
        Ok(Self { region, residual, direction, filtered, has_converged: true })
    }

    /// Frees the planes before the output is written, and tells whether every solve converged.
    fn finish(self) -> bool {
        self.has_converged
    }

    /// Improves `x` until `matrix x` is the right-hand side, and returns how far it moved, squared.
    fn solve(&mut self, matrix: &PrecisionMatrix, x: &mut [f32]) -> Result<f64> {
        let Self { region, residual, direction, filtered, .. } = self;
        let (residual, direction): (&mut [f32], &mut [f32]) = (residual, direction);
        let right_side = region.dot(residual, residual)?;
        if right_side == 0.0 {
            let moved = region.dot(x, x)?;
            x.fill(0.0);
            return Ok(moved);
        }
        measure(region, matrix, x, filtered)?;
        let mut remaining = subtract(region, matrix, x, filtered, 1.0, residual)?;

        // Exact arithmetic would need at most 7 sqrt(condition) steps.
        let condition = matrix.gain(0.0) / matrix.gain(2.0);
        let mut steps_left = 20 * (1 + condition.sqrt() as usize);
        let (mut step, mut carry) = (0.0, 0.0);
        let mut path = Path { moved: 0.0, along: 0.0, direction: remaining };
        loop {
            // Moving `x` is put off until here, where the direction is read anyway.
            region.sweep([x, direction], |start, [x, direction]| {
                vectorized!(_simd => for ((x, p), r) in x.iter_mut().zip(direction).zip(&residual[start..]) {
                    *x += step * *p;
                    *p = r + carry * *p;
                });
                0.0
            })?;
            let is_solved = remaining <= TOLERANCE * TOLERANCE * right_side;
            if is_solved || steps_left == 0 {
                self.has_converged &= is_solved;
                return Ok(path.moved);
            }
            let curvature = measure(region, matrix, direction, filtered)?;
            step = if curvature > 0.0 { (remaining / curvature) as f32 } else { 0.0 };
            let next = subtract(region, matrix, direction, filtered, step, residual)?;
            (carry, remaining) = ((next / remaining) as f32, next);
            path.advance(step.into(), carry.into(), remaining);
            steps_left -= 1;
        }
    }
}

/// How far a solve has moved. Residuals are orthogonal to all earlier directions, so this follows
/// from the steps, without a copy of the start.
struct Path {
    /// The squared norm of the whole move.
    moved: f64,
    /// Its scalar product with the next direction.
    along: f64,
    /// The squared norm of that direction.
    direction: f64,
}

impl Path {
    fn advance(&mut self, step: f64, carry: f64, remaining: f64) {
        self.moved += step * (2.0 * self.along + step * self.direction);
        self.along = carry * (self.along + step * self.direction);
        self.direction = remaining + carry * carry * self.direction;
    }
}

/// Returns `p' matrix p`. The prior applies the Laplacian twice, so it keeps the first
/// result in `filtered`.
fn measure(
    region: &Region<'_>,
    matrix: &PrecisionMatrix,
    p: &[f32],
    filtered: &mut [f32],
) -> Result<f64> {
    region.sweep([filtered], |start, [filtered]| {
        vectorized!(simd => {
            region.laplacian(p, start, filtered);
            let p = &p[start..][..filtered.len()];
            matrix.diagonal * dot(simd, p, p) + matrix.smoothing * dot(simd, filtered, filtered)
        })
    })
}

/// Takes `step matrix p` from `residual` once `p` is [`measure`]d, and returns its squared norm.
fn subtract(
    region: &Region<'_>,
    matrix: &PrecisionMatrix,
    p: &[f32],
    filtered: &[f32],
    step: f32,
    residual: &mut [f32],
) -> Result<f64> {
    let (diagonal, smoothing) = (step * matrix.diagonal as f32, step * matrix.smoothing as f32);
    region.sweep([residual], |start, [residual]| {
        vectorized!(simd => {
            let rough = &mut [0.0; RUN][..residual.len()];
            region.laplacian(filtered, start, rough);
            for ((r, p), rough) in residual.iter_mut().zip(&p[start..]).zip(&*rough) {
                *r -= diagonal * p + smoothing * rough;
            }
            dot(simd, residual, residual)
        })
    })
}

/// Adds `factor * from` to `to`.
fn add(region: &Region<'_>, factor: f64, from: &[f32], to: &mut [f32]) -> Result<()> {
    region.sweep([to], |start, [to]| {
        for (to, from) in to.iter_mut().zip(&from[start..]) {
            *to += factor as f32 * from;
        }
        0.0
    })?;
    Ok(())
}

/// Concentrations pixel by pixel. Each solve starts from the last.
pub struct Maps<'r, 'a> {
    solver: Solver<'r, 'a>,
    stains: Vec<Plane>,
}

impl<'r, 'a> Maps<'r, 'a> {
    /// The least-squares concentrations.
    pub fn least_squares(region: &'r Region<'a>, vectors: &Vectors) -> Result<Self> {
        let mut stains =
            vectors.rows().iter().map(|_| region.plane()).collect::<Result<Vec<_>>>()?;
        for (map, direction) in stains.iter_mut().zip(linalg::transpose(&vectors.pseudo_inverse()))
        {
            region.project(direction, map)?;
        }
        Ok(Self { solver: Solver::new(region)?, stains })
    }

    /// The sum of all squared densities.
    pub fn energy(&mut self) -> Result<f64> {
        let (region, plane) = (self.solver.region, &mut self.solver.residual);
        let of_channel =
            |channel| region.project(channel, plane).and_then(|()| region.dot(plane, plane));
        IDENTITY.into_iter().map(of_channel).sum()
    }

    /// Writes the concentrations, and tells whether every solve converged.
    pub fn write(self, vectors: &Vectors, outs: &mut [ArrayViewMut3<'_, f32>]) -> Result<bool> {
        let (region, has_converged) = (self.solver.region, self.solver.finish());
        region.write(&self.stains, vectors, outs)?;
        Ok(has_converged)
    }
}

impl Concentrations for Maps<'_, '_> {
    fn solve(&mut self, stain: usize, precision: &PrecisionMatrix, z: &Unexplained) -> Result<f64> {
        let region = self.solver.region;
        region.project(z.vector, &mut self.solver.residual)?;
        for (other, overlap) in self.stains.iter().zip(z.overlaps).filter(|&(_, x)| x != 0.0) {
            add(region, -overlap, other, &mut self.solver.residual)?;
        }
        self.solver.solve(precision, &mut self.stains[stain])
    }

    fn moments(&mut self) -> Result<MapProducts> {
        let (region, plane) = (self.solver.region, &mut self.solver.residual);
        let mut moments = MapProducts::default();
        for (c, channel) in IDENTITY.into_iter().enumerate() {
            region.project(channel, plane)?;
            for (stain, map) in self.stains.iter().enumerate() {
                moments.with_density[stain][c] = region.dot(map, plane)?;
            }
        }
        let prior = PrecisionMatrix { diagonal: 0.0, smoothing: 1.0 };
        for (stain, map) in self.stains.iter().enumerate() {
            moments.roughness[stain] = measure(region, &prior, map, plane)?;
            for other in 0..=stain {
                let product = region.dot(map, &self.stains[other])?;
                (moments.products[stain][other], moments.products[other][stain]) =
                    (product, product);
            }
        }
        Ok(moments)
    }
}
