//! From densities to stain vectors. Each method is one function.

mod fan;
pub mod nmf;
mod plane;

pub(super) use fan::Prior;
pub use plane::{Angles, Plane};

use super::Densities;
use crate::math::linalg::{self, Vec3};
use crate::{Result, Vectors};

/// A way of placing the stain vectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// The ends of the tissue's fan of hues, held to the published vectors where that is in doubt.
    Default,
    /// Macenko et al. (2009): extremes of the angle in the principal plane; for two stains.
    Macenko {
        /// The percentile of the angle that is the upper extreme, such as 99.
        percentile: f64,
    },
    /// Vahadane et al. (2016): sparse non-negative matrix factorization.
    Vahadane {
        /// The weight of the concentrations' sum in the objective.
        sparsity: f64,
    },
    /// Vectors that another solver has found.
    Given(Vectors),
}

pub(super) use fan::solve as default;

/// The directions at the `percentile` and `100 - percentile` of the angle.
pub(super) fn macenko(densities: &Densities, percentile: f64) -> [Vec3; 2] {
    let plane = Plane::of(densities, false);
    let (angles, last) = (plane.angles(densities), (densities.len() - 1) as f64);
    [percentile, 100.0 - percentile].map(|q| {
        let direction = plane.direction(angles.at(q / 100.0 * last));
        linalg::unit(nmf::positive(direction)).unwrap_or(direction)
    })
}

/// As many vectors as `start` has. Two are found blindly; any other number begins at `start`.
pub(super) fn vahadane(densities: &Densities, sparsity: f64, start: Vectors) -> Result<Vectors> {
    match start.count() {
        2 => nmf::solve(densities, sparsity),
        _ => nmf::refine(densities, start, sparsity, [false; 3]),
    }
}
