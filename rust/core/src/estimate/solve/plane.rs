//! The plane that holds most of the density, and angles within it (Macenko et al., 2009).

use crate::estimate::{Densities, order};
use crate::math::linalg::{self, Vec3};
use crate::simd::each;

/// The span of the two leading principal axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Orthonormal. The first has a positive sum and the second a positive red entry.
    pub axes: [Vec3; 2],
    /// The mean square of the density along each axis.
    pub variances: [f64; 2],
}

/// Each pixel's angle from a plane's first axis towards its second.
pub struct Angles(
    /// In -2..2 and in the order of the angles, which spares an arctangent for each pixel.
    Vec<f32>,
);

impl Plane {
    /// The plane of the singular vectors of `densities`, or of their covariance if `centred`.
    pub fn of(densities: &Densities, centred: bool) -> Self {
        let (mean, mut products) = densities.moments();
        if centred {
            products = each!(i => linalg::sub(products[i], linalg::scale(mean, mean[i])));
        }
        let [(largest, first), (next, second), _] = linalg::eigenpairs(products);
        let axes = [
            linalg::scale(first, first.iter().sum::<f64>().signum()),
            linalg::scale(second, second[0].signum()),
        ];
        Self { axes, variances: [largest.max(0.0), next.max(0.0)] }
    }

    /// The unit vector at `angle` radians.
    pub fn direction(&self, angle: f64) -> Vec3 {
        let (sin, cos) = angle.sin_cos();
        linalg::add(linalg::scale(self.axes[0], cos), linalg::scale(self.axes[1], sin))
    }

    /// The angles of `densities`.
    pub fn angles(&self, densities: &Densities) -> Angles {
        let [u, v] = self.axes.map(|axis| axis.map(|value| value as f32));
        Angles(densities.map(
            #[inline(always)]
            move |[r, g, b]| {
                let (x, y) = (r * u[0] + g * u[1] + b * u[2], r * v[0] + g * v[1] + b * v[2]);
                let turn = y / (x.abs() + y.abs() + f32::MIN_POSITIVE);
                if x < 0.0 { 2f32.copysign(y) - turn } else { turn }
            },
        ))
    }
}

impl Angles {
    /// The angle in radians at `rank` in ascending order, interpolated between whole ranks.
    pub fn at(&self, rank: f64) -> f64 {
        order::interpolated(&self.0, rank, |turn| {
            let x = 1.0 - f64::from(turn.abs());
            (1.0 - x.abs()).copysign(turn.into()).atan2(x)
        })
    }
}
