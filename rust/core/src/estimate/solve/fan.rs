//! The default solver. The mixtures of two stains make a fan, whose ends are the stains.

use super::nmf;
use crate::estimate::cloud::Cloud;
use crate::estimate::lanes::{Column, columns, dot, load, ramp, sums};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::profile::Role;
use crate::simd::{Simd, SimdBase, SimdFloat, each, vectorized};
use crate::{Result, Vectors};

/// The hue of a denser pixel is surer, up to this length of density, where channels clip.
const SUREST_DENSITY: f32 = 3.0;
/// The published vectors hold the fan's plane as this share of the pixels would.
const PLANE_PRIOR: f64 = 0.01;
/// The share of the tissue that lies beyond each end.
const TAIL: f64 = 0.01;
/// Noise alone spreads that tail by so many standard deviations.
const TAIL_DEVIATIONS: f64 = 2.33;
/// Even the bluest nuclei hold some counterstain, so their stain lies so many degrees further out.
const BEYOND_NUCLEI: f64 = 3.0;
/// A counterstain moves this share of the way out to its published vector, for the same reason.
const COUNTERSTAIN_PULL: f64 = 0.2;
/// It moves further if the darkest tissue would otherwise be more counterstain than this.
const MOST_IN_NUCLEI: f64 = 0.42;
/// Between these shares of chromogen in the median pixel, no nucleus is free of it any more.
const COVERED: (f64, f64) = (0.5, 0.8);
/// Dense chromogen scatters light, which looks like nuclear stain. It is taken to cover at most
/// this share of the stain of the darkest negative nuclei; weak chromogen may cover as much.
const UNDER_CHROMOGEN: f64 = 0.4;
/// Chromogen turns from weak to dense between these multiples of that stain.
const DENSE_CHROMOGEN: (f64, f64) = (1.0, 2.0);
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

impl Prior {
    /// From 0 to 1, how far a stain counts as missing.
    fn doubt(&self, stain: usize) -> f64 {
        self.trust * ramp(self.presence[stain], 1.0, 0.5)
    }
}

/// The vectors of `cloud`, in the order of the `prior`. A pixel counts as far as it is `explained`.
pub fn solve(cloud: &Cloud<'_>, explained: &[f32], prior: &Prior) -> Result<Vec<Vec3>> {
    let &[first, second] = prior.vectors.rows() else {
        let lies_over = |s: usize| prior.vectors.count() > 1 && prior.roles[s] == Role::Chromogen;
        let held = each!(s => prior.presence[s] < 0.5 || lies_over(s));
        return Ok(nmf::refine(cloud.densities, prior.vectors, SPARSITY, held)?.rows().to_vec());
    };
    let known = [first, second];
    let (weights, moments) = vectorized!(simd => hue_moments(simd, cloud, explained, prior.trust));
    let fan = Fan::new(moments, known);
    let hues = fan.quantiles(cloud, &weights);
    let darkest = vectorized!(simd => darkest(simd, cloud, &weights));
    let mut rows = [0, 1].map(|stain| fan.direction(place(&fan, hues, darkest, prior, stain)));
    for (own, other) in [(0, 1), (1, 0)] {
        if prior.roles[own] == Role::Chromogen && prior.roles[other] != Role::Chromogen {
            let turned = scattering(cloud, rows[other], rows[own]);
            rows[own] = linalg::lerp(rows[own], turned, prior.trust);
        }
    }
    let held = |s| match prior.doubt(s) {
        ..1.0 => linalg::lerp(rows[s], known[s], prior.doubt(s)),
        _ => known[s],
    };
    Ok(vec![held(0), held(1)])
}

/// The angle of one of two stains, given the ends and the median of the fan's `hues`, and the
/// colour of the `darkest` tissue.
fn place(fan: &Fan, hues: [f64; 3], darkest: Vec3, prior: &Prior, stain: usize) -> f64 {
    // Angles are counted outwards, away from the other stain.
    let (other, outwards) = (1 - stain, [-1.0, 1.0][stain]);
    let angle = |vector| outwards * fan.angle(vector);
    let [end, median, far_end] = [2 * stain, 1, 2 * other].map(|i| outwards * hues[i]);
    let [known, far_known] = [stain, other].map(|s| angle(prior.vectors.rows()[s]));
    let mix = |from: f64, to: f64, share: f64| from + share * (to - from);
    // Where the other stain leaves some pixels alone, the end is this stain and noise.
    let pure = (end - TAIL_DEVIATIONS * fan.noise).max(median);
    let beside_other = match (prior.roles[stain], prior.roles[other]) {
        // It lies over the other stain, so its pure colour is never seen.
        (Role::Chromogen, _) => mix(end, known, prior.trust),
        (_, Role::Chromogen) => {
            let covered = ramp((known - median) / (known - far_known), COVERED.0, COVERED.1);
            mix(pure, pure.max(known), prior.trust * covered)
        }
        (Role::Nuclear, _) => end + BEYOND_NUCLEI.to_radians(),
        (Role::Counterstain, _) => {
            let usual = mix(end, end.max(known), prior.trust * COUNTERSTAIN_PULL);
            let nuclear = far_end - BEYOND_NUCLEI.to_radians();
            let least = nuclear + (angle(darkest) - nuclear) / MOST_IN_NUCLEI;
            mix(usual, usual.max(least.min(known)), prior.trust)
        }
    };
    outwards * mix(beside_other, pure, prior.doubt(other))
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

/// The direction of the densest few in a hundred pixels, which the sixth power of their level picks.
#[inline(always)]
fn darkest<S: Simd>(simd: S, cloud: &Cloud<'_>, weights: &[f32]) -> Vec3 {
    sums!(simd, cloud.len(), at => {
        let level = load(simd, &cloud.levels, at);
        let (od, cube) = (cloud.densities.load(simd, at), level * level * level);
        each!(c => od[c] * load(simd, weights, at) * cube * cube)
    })
}

/// The plane of a fan. Angles grow from the first stain towards the second.
struct Fan {
    middle: Vec3,
    across: Vec3,
    /// The deviation of the hues from the plane, in radians.
    noise: f64,
}

impl Fan {
    fn new(moments: Mat3, known: [Vec3; 2]) -> Self {
        let prior = |i: usize, j: usize| {
            PLANE_PRIOR * (known[0][i] * known[0][j] + known[1][i] * known[1][j])
        };
        let [(_, middle), (_, across), (_, normal)] =
            linalg::eigenpairs(each!(i => each!(j => moments[i][j] + prior(i, j))));
        let towards = |axis, way| linalg::scale(axis, linalg::dot(axis, way).signum());
        // Scanners turn the plane, but hardly change the channel in which the stains differ most.
        let difference = linalg::sub(known[1], known[0]).map(|part| part.powi(5));
        Self {
            noise: linalg::dot(normal, linalg::times(normal, &moments)).max(0.0).sqrt(),
            middle: towards(middle, [1.0; 3]),
            across: towards(across, difference),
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

    /// The angles that leave [`TAIL`] of the weights beyond them, and the median between.
    fn quantiles(&self, cloud: &Cloud<'_>, weights: &[f32]) -> [f64; 3] {
        let [tangents] = vectorized!(simd => self.tangents(simd, cloud));
        quantiles(&tangents, weights, (-1.5, 1.5), [TAIL, 0.5, 1.0 - TAIL]).map(f64::atan)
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
    let (under, over) = (under / (positive + prior), (over + prior) / (positive + prior));
    let dense = ramp(over / darkest.max(1e-6), DENSE_CHROMOGEN.0, DENSE_CHROMOGEN.1);
    let excess = (under - darkest * (1.0 - dense * (1.0 - UNDER_CHROMOGEN))).max(0.0);
    let turned = linalg::add(linalg::scale(chromogen, over), linalg::scale(nuclear, excess));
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
