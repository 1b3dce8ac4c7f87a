//! The default solver. The mixtures of two stains make a fan, whose ends are the stains.

use super::nmf;
use crate::estimate::cloud::Cloud;
use crate::estimate::lanes::{Column, columns, dot, load, ramp, sums};
use crate::linalg::{self, Mat3, Vec3};
use crate::profile::Role;
use crate::simd::{Simd, SimdBase, SimdFloat, each, vectorized};
use crate::{Result, Vectors};

/// The hue of a denser pixel is surer, up to this length of density, where channels clip.
const SUREST_DENSITY: f32 = 3.0;
/// The published vectors hold the fan's plane as this share of the pixels would.
const PLANE_PRIOR: f64 = 0.01;
/// The share of the tissue that lies beyond each end.
const TAIL: f64 = 0.01;
/// Even the bluest nuclei hold some counterstain, so their stain lies so many degrees further out.
const BEYOND_NUCLEI: f64 = 3.0;
/// A counterstain moves this share of the way to its published vector, for the same reason.
const COUNTERSTAIN_PULL: f64 = 0.3;
/// Dense chromogen scatters light, which looks like nuclear stain. It is taken to cover at most
/// this share of the stain of the darkest negative nuclei.
const UNDER_CHROMOGEN: f64 = 0.4;
/// The sparsity at which one or three stains are factorized instead.
const SPARSITY: f64 = 0.1;

/// What is expected of the stains.
pub struct Prior {
    /// Their published vectors.
    pub vectors: Vectors,
    pub roles: [Role; 3],
    /// From 0 to 1, how sure it is that each is there. From one half down it keeps its vector.
    pub presence: Vec3,
    /// From 0 to 1, how sure it is that these are the stains at all.
    pub trust: f64,
}

/// The vectors of `cloud`, in the order of the `prior`. A pixel counts as far as it is `explained`.
pub fn solve(cloud: &Cloud<'_>, explained: &[f32], prior: &Prior) -> Result<Vec<Vec3>> {
    let &[first, second] = prior.vectors.rows() else {
        let held = prior.presence.map(|presence| presence < 0.5);
        return Ok(nmf::refine(cloud.densities, prior.vectors, SPARSITY, held)?.rows().to_vec());
    };
    let known = [first, second];
    let (weights, moments) = vectorized!(simd => hue_moments(simd, cloud, explained, prior.trust));
    let fan = Fan::new(moments, known);
    let ends = fan.ends(cloud, &weights);

    let mut rows = [0, 1].map(|s| {
        let (beyond, pull) = match prior.roles[s] {
            Role::Nuclear => (BEYOND_NUCLEI.to_radians(), 0.0),
            Role::Counterstain => (0.0, COUNTERSTAIN_PULL),
            // It lies over the nuclear stain, so its pure colour is never seen.
            Role::Chromogen => (0.0, 1.0),
        };
        let end = ends[s] + [-beyond, beyond][s];
        fan.direction(end + prior.trust * pull * (fan.angle(known[s]) - end))
    });
    for (own, other) in [(0, 1), (1, 0)] {
        if prior.roles[own] == Role::Chromogen && prior.roles[other] != Role::Chromogen {
            let turned = scattering(cloud, rows[other], rows[own]);
            rows[own] = linalg::lerp(rows[own], turned, prior.trust);
        }
    }
    let doubt = |s: usize| prior.trust * ramp(prior.presence[s], 1.0, 0.5);
    let held =
        |s| if doubt(s) < 1.0 { linalg::lerp(rows[s], known[s], doubt(s)) } else { known[s] };
    Ok(vec![held(0), held(1)])
}

/// Each pixel's weight, and the weighted mean of the products of the unit densities.
#[inline(always)]
fn hue_moments<S: Simd>(
    simd: S,
    cloud: &Cloud<'_>,
    explained: &[f32],
    trust: f64,
) -> (Column, Mat3) {
    let (len, trust) = (cloud.len(), trust as f32);
    let [weights, per_square] = columns!(simd, len, at => {
        let [r, g, b] = cloud.densities.load(simd, at);
        let (square, explained) = ((r * r + g * g + b * b).max(1e-6), load(simd, explained, at));
        let own = (explained * explained).mul_add(trust, 1.0 - trust);
        let weight = load(simd, &cloud.weights, at) * square.sqrt().min(SUREST_DENSITY) * own;
        [weight, weight / square]
    });
    let [rr, rg, rb, gg, gb, bb] = sums!(simd, len, at => {
        let ([r, g, b], weight) = (cloud.densities.load(simd, at), load(simd, &per_square, at));
        [r * r * weight, r * g * weight, r * b * weight, g * g * weight, g * b * weight, b * b * weight]
    });
    let products = [[rr, rg, rb], [rg, gg, gb], [rb, gb, bb]];
    (weights, products.map(|row| linalg::scale(row, (rr + gg + bb).max(1e-30).recip())))
}

/// The plane of a fan. Angles grow from the first stain towards the second.
struct Fan {
    middle: Vec3,
    across: Vec3,
}

impl Fan {
    fn new(moments: Mat3, known: [Vec3; 2]) -> Self {
        let prior = |i: usize, j: usize| {
            PLANE_PRIOR * (known[0][i] * known[0][j] + known[1][i] * known[1][j])
        };
        let [(_, middle), (_, across), _] =
            linalg::eigenpairs(each!(i => each!(j => moments[i][j] + prior(i, j))));
        let towards = |axis, way| linalg::scale(axis, linalg::dot(axis, way).signum());
        Self {
            middle: towards(middle, [1.0; 3]),
            across: towards(across, linalg::sub(known[1], known[0])),
        }
    }

    fn angle(&self, vector: Vec3) -> f64 {
        linalg::dot(vector, self.across).atan2(linalg::dot(vector, self.middle))
    }

    fn direction(&self, angle: f64) -> Vec3 {
        let (sin, cos) = angle.sin_cos();
        let direction =
            linalg::add(linalg::scale(self.middle, cos), linalg::scale(self.across, sin));
        linalg::unit(nmf::positive(direction)).unwrap_or(self.middle)
    }

    /// The angles that leave [`TAIL`] of the weights beyond them.
    fn ends(&self, cloud: &Cloud<'_>, weights: &[f32]) -> [f64; 2] {
        let [tangents] = vectorized!(simd => self.tangents(simd, cloud));
        quantiles(&tangents, weights, (-1.5, 1.5), [TAIL, 1.0 - TAIL]).map(f64::atan)
    }

    #[inline(always)]
    fn tangents<S: Simd>(&self, simd: S, cloud: &Cloud<'_>) -> [Column; 1] {
        columns!(simd, cloud.len(), at => {
            let od = cloud.densities.load(simd, at);
            [dot::<S>(od, self.across) / dot::<S>(od, self.middle).max(1e-3)]
        })
    }
}

/// The `chromogen`'s vector, turned towards the `nuclear` one until dense chromogen shows no more of
/// that than [`UNDER_CHROMOGEN`] allows.
fn scattering(cloud: &Cloud<'_>, nuclear: Vec3, chromogen: Vec3) -> Vec3 {
    /// So many pixels of pure chromogen, as a share of the tissue, are taken as seen.
    const PRIOR: f64 = 0.001;
    let Ok(vectors) = Vectors::new(&[nuclear, chromogen]) else {
        return chromogen;
    };
    let readers = linalg::transpose(&vectors.pseudo_inverse());
    let ([amounts, negative], [total, positive, under, over]) =
        vectorized!(simd => by_positivity(simd, cloud, &readers));
    let [darkest] = quantiles(&amounts, &negative, (0.0, 4.0), [1.0 - TAIL]);
    let prior = PRIOR * total.max(1e-30);
    let excess = (under / (positive + prior) - UNDER_CHROMOGEN * darkest).max(0.0);
    let turned = linalg::add(
        linalg::scale(chromogen, (over + prior) / (positive + prior)),
        linalg::scale(nuclear, excess),
    );
    linalg::unit(turned).unwrap_or(chromogen)
}

/// Each pixel's nuclear stain and its weight as a negative one; and the sums of all weights, of
/// those of positive pixels, and of both stains in these.
#[inline(always)]
fn by_positivity<S: Simd>(simd: S, cloud: &Cloud<'_>, readers: &Mat3) -> ([Column; 2], [f64; 4]) {
    let [nuclear, chromogen, negative, positive] = columns!(simd, cloud.len(), at => {
        let (od, weight) = (cloud.densities.load(simd, at), load(simd, &cloud.weights, at));
        let (under, over) = (dot::<S>(od, readers[0]).max(0.0), dot::<S>(od, readers[1]).max(0.0));
        let share = over / (under + over + 1e-9);
        let (free, covered) = ((share - 1.0) * (share - 1.0), share * over);
        [under, over, weight * free * free, weight * covered * covered]
    });
    let sums = sums!(simd, cloud.len(), at => {
        let weight = load(simd, &positive, at);
        [load(simd, &cloud.weights, at), weight, weight * load(simd, &nuclear, at), weight * load(simd, &chromogen, at)]
    });
    ([nuclear, negative], sums)
}

/// Weighted quantiles of `values`, which are limited to `range`, by a histogram.
fn quantiles<const N: usize>(
    values: &[f32],
    weights: &[f32],
    range: (f32, f32),
    shares: [f64; N],
) -> [f64; N] {
    const BINS: usize = 256;
    let per_unit = BINS as f32 / (range.1 - range.0);
    let mut bins = [0.0_f32; BINS];
    for (value, weight) in values.iter().zip(weights) {
        bins[usize::from(((value - range.0) * per_unit) as u8)] += weight;
    }
    let total: f32 = bins.iter().sum();
    shares.map(|share| {
        let (mut left, mut bin) = (share as f32 * total, 0);
        while bin < BINS - 1 && bins[bin] < left {
            (left, bin) = (left - bins[bin], bin + 1);
        }
        let within = (left / bins[bin].max(f32::MIN_POSITIVE)).min(1.0);
        f64::from(range.0 + (bin as f32 + within) / per_unit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_follow_the_weights() {
        let values: Vec<f32> = (0..1000).map(|i| i as f32 / 1000.0).collect();
        // Weights that grow with the value make the cumulative share its square.
        let [low, high] = quantiles(&values, &values, (0.0, 1.0), [0.04, 0.81]);
        assert!((low - 0.2).abs() < 0.005 && (high - 0.9).abs() < 0.005);
    }
}
