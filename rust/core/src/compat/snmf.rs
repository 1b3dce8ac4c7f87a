//! The sparse NMF of Xu et al. (CMIG 2015), which is SNMF/R of Kim and Park (2007).
//!
//! It minimises `|od - c W|^2 + eta^2 |W|^2 + beta sum(|c|_1^2)` over `c, W >= 0`, by solving for
//! each in turn. `eta` is the greatest density.

use super::passes::unbounded;
use crate::estimate::Densities;
use crate::maps::affine::Affine;
use crate::maps::unmix::NonNegative;
use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::pixels::{BLOCK, Block, Pipeline};
use crate::runtime::parallel;
use crate::simd::{Precision, Simd, SimdBase, SimdFloat, each, splat, vectorized};
use crate::{Result, Vectors};

/// As in HistomicsTK, whose answer is the state after so many, converged or not.
const ROUNDS: usize = 30;
const TASK_PIXELS: usize = 32 * BLOCK;

/// The unit stains that are reached from `start`; `None` if two merge, or one vanishes at the last.
///
/// Whenever no pixel has one of them, the rounds that are left begin from `start` again.
pub fn solve(tissue: &Densities, start: &Vectors, beta: f64) -> Result<Option<Vec<Vec3>>> {
    let count = start.count();
    let eta = tissue.planes().iter().copied().flatten().fold(0.0, |a: f32, &b| a.max(b));
    let ridge = linalg::diagonal([f64::from(eta).powi(2); 3]);
    let mut stains = *start.matrix();
    for _ in 0..ROUNDS {
        let columns = linalg::transpose(&stains);
        let gram = sum(&linalg::product(&stains, &columns), &[[beta; 3]; 3]);
        let Some(unmix) = nonnegative(&gram, count, &columns) else { return Ok(None) };
        let [squares, products] = sums(tissue, &unmix)?;
        if (0..count).any(|stain| squares[stain][stain] == 0.0) {
            stains = *start.matrix();
            continue;
        }
        let Some(fit) = nonnegative(&sum(&squares, &ridge), count, &IDENTITY) else {
            return Ok(None);
        };
        stains = linalg::transpose(&products.map(|channel| fit.at(channel)));
    }
    Ok(stains[..count].iter().map(|&stain| linalg::unit(stain)).collect())
}

/// The pass from `x` to the `c >= 0` of `count` entries that minimises `c gram c' - 2 c (x map)'`.
fn nonnegative(gram: &Mat3, count: usize, map: &Mat3) -> Option<Pipeline> {
    let gram = each!(i => each!(j => if i.max(j) < count { gram[i][j] } else { IDENTITY[i][j] }));
    // Least squares against any rows with these scalar products has the same solution.
    let roots = linalg::eigenpairs(gram).map(|(value, axis)| linalg::scale(axis, value.sqrt()));
    let vectors = Vectors::new(&linalg::transpose(&roots)[..count]).ok()?;
    let lengths = each!(i => gram[i][i].sqrt());
    let free = Affine::linear(linalg::product(map, &linalg::inverse(&gram)?));
    let scaled = |by| Affine::per_channel(by, [0.0; 3]);
    let of_units = unbounded().then(free).then(scaled(lengths)).then(NonNegative::new(&vectors));
    Some(of_units.then(scaled(lengths.map(f64::recip))))
}

/// The sums of `c' c` and of `od' c`, where `unmix` gives each pixel's `c`.
fn sums(tissue: &Densities, unmix: &Pipeline) -> Result<[Mat3; 2]> {
    let tasks = (0..tissue.len()).step_by(TASK_PIXELS);
    let parts = parallel::map(tasks, 2 * tissue.len(), |first| {
        let [mut density, mut amounts] = [(); 2].map(|()| Block::new(Precision::Float));
        let mut total = [[[0.0; 3]; 3]; 2];
        for start in (first..tissue.len().min(first + TASK_PIXELS)).step_by(BLOCK) {
            let len = BLOCK.min(tissue.len() - start);
            for (c, plane) in tissue.planes().iter().enumerate() {
                density.planes[c][..len].copy_from_slice(&plane[start..][..len]);
                density.planes[c][len..].fill(0.0);
                amounts.planes[c] = density.planes[c];
            }
            amounts.len = BLOCK;
            unmix.apply(&mut amounts);
            for (total, left) in total.iter_mut().zip([&amounts, &density]) {
                *total = sum(total, &vectorized!(simd => outer(simd, left, &amounts)));
            }
        }
        Ok(total)
    })?;
    Ok([0, 1].map(|which| parts.iter().fold([[0.0; 3]; 3], |all, part| sum(&all, &part[which]))))
}

/// The sum of `left' right` over two whole blocks.
#[inline(always)]
fn outer<S: Simd>(simd: S, left: &Block, right: &Block) -> Mat3 {
    let mut sums = [[splat(simd, 0.0); 3]; 3];
    for index in 0..BLOCK / S::f32s::LEN {
        let (a, b) = (left.load(simd, index), right.load(simd, index));
        sums = each!(i => each!(j => a[i].mul_add(b[j], sums[i][j])));
    }
    each!(i => each!(j => f64::from(sums[i][j].reduce_sum())))
}

fn sum(a: &Mat3, b: &Mat3) -> Mat3 {
    each!(row => linalg::add(a[row], b[row]))
}
