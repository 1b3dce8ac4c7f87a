//! Passes that give an image other stain colours. Normalizers and augmenters share them.
//!
//! They are for data that use their whole range, whatever the depth of the white points.

use crate::Vectors;
use crate::maps::affine::Affine;
use crate::maps::curves::Curves;
use crate::maps::path::Path;
use crate::maps::unmix::NonNegative;
use crate::maps::{density, depth};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::pixels::Pipeline;

/// The pass that maps each pixel's density by `map`, from one white point to another.
pub fn affine(source_white: Vec3, map: &Affine, target_white: Vec3) -> Pipeline {
    let [source_white, target_white] = [source_white, target_white].map(depth::stretched);
    if map.is_identity() && linalg::norm(linalg::sub(source_white, target_white)) < 1e-9 {
        return Pipeline::identity();
    }
    let (log, map) = density::to_density(source_white, map);
    Pipeline::of_powers(log, density::from_density(&map, target_white).0)
}

/// Densities up to this are the noise of glass.
pub const TOE_REACH: f64 = 0.02;

/// The pass that turns density `o` into `o * matrix` plus the [`Path`] through `shifts` at these
/// `knots` of `o . reading`. First, each channel's density up to 0.02 is given the slope `toe`.
pub fn along_path(
    source_white: Vec3,
    toe: f64,
    matrix: Mat3,
    reading: Vec3,
    knots: [f64; 5],
    shifts: [Vec3; 5],
    target_white: Vec3,
) -> Pipeline {
    let [source_white, target_white] = [source_white, target_white].map(depth::stretched);
    let (log, to_density) = density::to_density(source_white, &Affine::IDENTITY);
    let (to_exponents, exp2) = density::from_density(&Affine::IDENTITY, target_white);
    let path = Path::through(matrix, reading, &knots, &shifts);
    let mut logs = Pipeline::identity().then(log);
    if toe < 1.0 {
        logs = logs.then(Curves::with_toe(source_white.map(f64::ln), TOE_REACH, toe));
    }
    logs.then(path.after(&to_density).then(&to_exponents)).then(exp2)
}

/// The map of density that redraws least-squares concentrations of `source` with the rows of
/// `target`, whose lengths are gains. Colour that the source's stains cannot make is kept.
pub fn swap_stains(source: &Vectors, target: &Mat3) -> Affine {
    let change = std::array::from_fn(|stain| linalg::sub(target[stain], source.matrix()[stain]));
    let change = linalg::product(&source.pseudo_inverse(), &change);
    Affine::linear(std::array::from_fn(|c| linalg::add(linalg::IDENTITY[c], change[c])))
}

/// The pass that finds non-negative concentrations of `source`, and draws `target` of them.
/// Colour that the source's stains cannot make is dropped.
pub fn nonnegative(
    source: &Vectors,
    source_white: Vec3,
    target: &Affine,
    target_white: Vec3,
) -> Pipeline {
    let [source_white, target_white] = [source_white, target_white].map(depth::stretched);
    let (log, unmix) = density::to_density(source_white, &Affine::linear(source.pseudo_inverse()));
    let (draw, exp2) = density::from_density(target, target_white);
    Pipeline::identity().then(log).then(unmix).then(NonNegative::new(source)).then(draw).then(exp2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::each;

    #[test]
    fn a_path_passes_through_its_shifts_and_is_constant_outside() {
        let (white, new_white, toe) = ([0.9, 0.95, 0.92], [0.98, 0.97, 0.99], 0.25);
        let matrix = [[1.1, 0.1, 0.0], [0.0, 0.9, 0.2], [-0.1, 0.0, 1.0]];
        let knots = [0.2, 0.5, 0.5, 1.0, 2.0];
        let shifts = [0.0, 0.3, 0.3, -0.2, 0.4].map(|shift| [shift, 0.5 * shift, 0.1]);
        let pass = along_path(white, toe, matrix, [0.5, 0.25, 0.25], knots, shifts, new_white);
        let expected =
            [(-0.01, 0.0), (0.004, 0.0), (0.35, 0.15), (0.5, 0.3), (1.5, 0.1), (3.0, 0.4)];
        for (eased, shift) in expected {
            let grey = f64::min(eased / toe, eased + (1.0 - toe) * TOE_REACH);
            let result = pass.at(white.map(|white| white * (-grey).exp()));
            let actual = each!(c => -(result[c] / new_white[c]).ln());
            let wanted = linalg::add(linalg::times([eased; 3], &matrix), [shift, 0.5 * shift, 0.1]);
            assert!(linalg::norm(linalg::sub(actual, wanted)) < 1e-4, "{actual:?} {wanted:?}");
        }
    }
}
