//! HistomicsTK's colour spaces, and its form of Macenko's method. Levels are in 0..255.

use std::f64::consts::LOG2_E;

use super::passes::unbounded;
use crate::Vectors;
use crate::estimate::{Densities, Plane};
use crate::maps::affine::Affine;
use crate::maps::density::{Exp2, Log};
use crate::maps::levels::Clamp;
use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::pixels::Pipeline;
use crate::simd::Precision;

/// The density of level 1.
const DENSEST: f64 = 255.0;
/// Levels count as at least this.
const LEAST_LEVEL: f32 = 1e-10;

/// From RGB to the responses of the three cones: equation 4 of Reinhard et al. (2001).
const CONES: Mat3 = [[0.3811, 0.1967, 0.0241], [0.5783, 0.7244, 0.1288], [0.0402, 0.0782, 0.8444]];
/// The weights of their logarithms in l, alpha and beta, before scaling to unit length: equation 6.
const OPPONENTS: Mat3 = [[1.0, 1.0, 1.0], [1.0, 1.0, -2.0], [1.0, -1.0, 0.0]];

/// The level of glass, and what is added to every level first; without one, 256 and 1.
fn scale_of(glass: Option<Vec3>) -> (Vec3, f64) {
    glass.map_or(([256.0; 3], 1.0), |glass| (glass, 0.0))
}

/// The pass from levels to density, which is 0 for `glass` and 255 for level 1.
pub fn to_sda(glass: Option<Vec3>, signed: bool) -> Pipeline {
    let (glass, shift) = scale_of(glass);
    // Dividing first makes the density of glass exactly zero.
    let shares = Affine::per_channel(glass.map(f64::recip), glass.map(|glass| shift / glass));
    let log = Log { floor: glass.map(|glass| LEAST_LEVEL / glass as f32) };
    let scale = Affine::per_channel(glass.map(|glass| -DENSEST / glass.ln()), [0.0; 3]);
    let shares = exact().then(shares);
    if signed { shares } else { shares.then(Clamp::UNIT) }.then(log).then(scale)
}

/// The inverse of [`to_sda`].
pub fn from_sda(glass: Option<Vec3>) -> Pipeline {
    let (glass, shift) = scale_of(glass);
    let exponents = Affine::per_channel(glass.map(|glass| -glass.log2() / DENSEST), [0.0; 3]);
    exact().then(exponents).then(Exp2).then(Affine::per_channel(glass, [-shift; 3]))
}

/// The pass from levels to the l, alpha and beta of Ruderman et al. (1998).
pub fn to_ruderman() -> Pipeline {
    let log = Log { floor: [f64::EPSILON as f32; 3] };
    exact().then(Affine::linear(CONES)).then(log).then(Affine::linear(linalg::transpose(&axes())))
}

/// The inverse of [`to_ruderman`].
pub fn from_ruderman() -> Pipeline {
    let exponents = Affine::linear(axes().map(|axis| linalg::scale(axis, LOG2_E)));
    let colors = Affine::linear(linalg::inverse(&CONES).expect("colour spaces invert"));
    exact().then(exponents).then(Exp2).then(colors)
}

fn axes() -> Mat3 {
    OPPONENTS.map(|axis| linalg::scale(axis, linalg::norm(axis).recip()))
}

fn exact() -> Pipeline {
    unbounded().at_precision(Precision::Float)
}

/// The directions at two `shares` of the way through the pixels' angles from the first of `axes`
/// towards the second, without pixels whose length in that plane is `least` or less. `None` if they
/// coincide.
pub fn directions(
    tissue: &Densities,
    axes: [Vec3; 2],
    least: f64,
    shares: [f64; 2],
) -> Option<[Vec3; 2]> {
    // From here on, the plane's axes are the first two channels.
    let [mut along, mut across] = axes.map(|axis| tissue.project(axis));
    let mut count = 0;
    for index in 0..tissue.len() {
        let (x, y) = (along[index], across[index]);
        (along[count], across[count]) = (x, y);
        count += usize::from(x * x + y * y > (least * least) as f32);
    }
    let last = count.checked_sub(1)? as f64;
    along.truncate(count);
    across.truncate(count);
    let flat = Plane { axes: [IDENTITY[0], IDENTITY[1]], variances: [0.0; 2] };
    let angles = flat.angles(&Densities::from_planes([along, across, vec![0.0; count]]));
    let ranks = shares.map(|share| (share * count as f64).round().min(last));
    let rows = ranks.map(|rank| Plane { axes, ..flat }.direction(angles.at(rank)));
    Vectors::new(&rows).ok().map(|_| rows)
}
