//! CIELAB (D65) from and to sRGB, with lightness in 0..100.

use crate::maps::affine::Affine;
use crate::maps::power::{Cube, CubeRoot, Delinearize, Linearize};
use crate::math::linalg::{self, Mat3};
use crate::pixels::{Pipeline, Values};

/// From linear sRGB to XYZ over the D65 white, so that each column adds up to 1.
pub const XYZ: Mat3 = [
    [0.412_453 / 0.950_456, 0.212_671, 0.019_334 / 1.088_754],
    [0.357_580 / 0.950_456, 0.715_160, 0.119_193 / 1.088_754],
    [0.180_423 / 0.950_456, 0.072_169, 0.950_227 / 1.088_754],
];

/// From the cube roots of X, Y and Z to L, a and b.
const OPPONENTS: Affine = Affine {
    matrix: [[0.0, 500.0, 0.0], [116.0, -500.0, 200.0], [0.0, 0.0, -200.0]],
    offset: [-16.0, 0.0, 0.0],
};

/// The pass from an image to the cube roots of its X, Y and Z.
pub fn to_roots() -> Pipeline {
    let pipeline = Pipeline::new(Values::Intensity, Values::Unbounded);
    pipeline.then(Linearize::POWER).then(Affine::linear(XYZ)).then(CubeRoot::POWER)
}

/// The inverse of [`to_roots`].
pub fn from_roots() -> Pipeline {
    let pipeline = Pipeline::new(Values::Unbounded, Values::Intensity);
    pipeline.then(Cube::POWER).then(inverse(&XYZ)).then(Delinearize::POWER)
}

/// The pass from an image to its L, a and b.
pub fn of_image() -> Pipeline {
    to_roots().then(OPPONENTS)
}

/// The pass from values to the image whose CIELAB is `map` of them.
pub fn render(map: &Affine) -> Pipeline {
    let lightness = Affine::per_channel([1.0; 3], linalg::scale(OPPONENTS.offset, -1.0));
    let roots = map.then(&lightness).then(&inverse(&OPPONENTS.matrix));
    Pipeline::new(Values::Unbounded, Values::Unbounded).then(roots).chain(&from_roots())
}

/// The pass that maps each pixel's CIELAB by `map`.
pub fn recolor(map: &Affine) -> Pipeline {
    if map.is_identity() { Pipeline::identity() } else { of_image().chain(&render(map)) }
}

fn inverse(matrix: &Mat3) -> Affine {
    Affine::linear(linalg::inverse(matrix).expect("colour spaces invert"))
}
