//! 3x3 algebra. Colours and concentrations are rows, so `od = concentrations * vectors`.

use std::array::from_fn;

/// One number for each of red, green and blue, or for each stain.
pub type Vec3 = [f64; 3];
/// Three rows.
pub type Mat3 = [Vec3; 3];

/// The identity matrix.
pub const IDENTITY: Mat3 = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// The scalar product.
#[inline]
pub fn dot(a: Vec3, b: Vec3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector product.
#[inline]
pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// The Euclidean length.
#[inline]
pub fn norm(a: Vec3) -> f64 {
    dot(a, a).sqrt()
}

/// `a + b`.
#[inline]
pub fn add(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|i| a[i] + b[i])
}

/// `a - b`.
#[inline]
pub fn sub(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|i| a[i] - b[i])
}

/// `factor * a`.
#[inline]
pub fn scale(a: Vec3, factor: f64) -> Vec3 {
    a.map(|value| value * factor)
}

/// The point `weight` of the way from `a` to `b`.
#[inline]
pub fn lerp(a: Vec3, b: Vec3, weight: f64) -> Vec3 {
    add(a, scale(sub(b, a), weight))
}

/// `a` at unit length, unless it has no direction.
pub fn unit(a: Vec3) -> Option<Vec3> {
    let length = norm(a);
    length.is_normal().then(|| scale(a, 1.0 / length))
}

/// The angle between two directions, in degrees.
pub fn angle(a: Vec3, b: Vec3) -> f64 {
    norm(cross(a, b)).atan2(dot(a, b)).to_degrees()
}

/// The matrix with `values` on its diagonal.
pub fn diagonal(values: Vec3) -> Mat3 {
    from_fn(|i| scale(IDENTITY[i], values[i]))
}

/// Rows turned into columns.
#[inline]
pub fn transpose(m: &Mat3) -> Mat3 {
    from_fn(|i| from_fn(|j| m[j][i]))
}

/// The row `a` times the matrix `m`.
#[inline]
pub fn times(a: Vec3, m: &Mat3) -> Vec3 {
    transpose(m).map(|column| dot(a, column))
}

/// The matrix product.
#[inline]
pub fn product(a: &Mat3, b: &Mat3) -> Mat3 {
    a.map(|row| times(row, b))
}

/// The determinant.
pub fn determinant(m: &Mat3) -> f64 {
    dot(m[0], cross(m[1], m[2]))
}

/// The inverse, unless `m` is singular.
pub fn inverse(m: &Mat3) -> Option<Mat3> {
    let determinant = determinant(m);
    let columns = from_fn(|i| scale(cross(m[(i + 1) % 3], m[(i + 2) % 3]), 1.0 / determinant));
    determinant.is_normal().then(|| transpose(&columns))
}

/// Eigenvalues and unit eigenvectors of a symmetric matrix, largest first, by Jacobi rotations.
pub fn eigenpairs(mut matrix: Mat3) -> [(f64, Vec3); 3] {
    // Convergence is quadratic: a 3x3 matrix is diagonal to rounding after five sweeps.
    const ROTATIONS: usize = 3 * 6;
    let mut vectors = IDENTITY;
    for (p, q) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(ROTATIONS) {
        if matrix[p][q].abs() <= 1e-14 * (matrix[p][p].abs() + matrix[q][q].abs()) {
            continue;
        }
        let cotangent = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
        let tangent = cotangent.signum() / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
        let cos = (tangent * tangent + 1.0).sqrt().recip();
        let mut rotation = IDENTITY;
        (rotation[p][p], rotation[p][q]) = (cos, -tangent * cos);
        (rotation[q][p], rotation[q][q]) = (tangent * cos, cos);
        matrix = product(&product(&rotation, &matrix), &transpose(&rotation));
        vectors = product(&rotation, &vectors);
    }
    let mut pairs: [_; 3] = from_fn(|i| (matrix[i][i], vectors[i]));
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

/// The matrix that takes each row of `from` close to its row of `to`, by their relative errors,
/// and is held to `prior` with the weight `ridge`, which must be positive.
pub fn ridge_regression(from: &[Vec3], to: &[Vec3], prior: &Mat3, ridge: f64) -> Mat3 {
    let mut gram = diagonal([ridge; 3]);
    let mut moments = prior.map(|row| scale(row, ridge));
    for (&x, &y) in from.iter().zip(to) {
        let weights = scale(x, 1.0 / dot(x, x).max(f64::EPSILON));
        gram = from_fn(|c| add(gram[c], scale(x, weights[c])));
        moments = from_fn(|c| add(moments[c], scale(y, weights[c])));
    }
    product(&inverse(&gram).expect("the ridge keeps it regular"), &moments)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SKEW: Mat3 = [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]];

    fn assert_close(a: &Mat3, b: &Mat3, tolerance: f64) {
        assert!((0..3).all(|row| norm(sub(a[row], b[row])) < tolerance), "{a:?} is not {b:?}");
    }

    #[test]
    fn an_inverse_undoes_its_matrix_and_a_singular_one_has_none() {
        assert_close(&product(&SKEW, &inverse(&SKEW).unwrap()), &IDENTITY, 1e-12);
        assert_eq!(inverse(&[[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [0.0, 1.0, 0.0]]), None);
        assert_eq!(inverse(&diagonal([f64::NAN; 3])), None);
    }

    #[test]
    fn eigenpairs_rebuild_their_matrix_even_with_equal_or_zero_values() {
        let first = unit(SKEW[0]).unwrap();
        let second = unit(cross(first, SKEW[1])).unwrap();
        let axes = [first, second, cross(first, second)];
        let build =
            |values, axes: &Mat3| product(&transpose(axes), &product(&diagonal(values), axes));
        for values in [[5.0, 0.3, 1e-9], [2.0, 2.0, 1.0], [1.0, 0.0, 0.0], [0.0; 3]] {
            let pairs = eigenpairs(build(values, &axes));
            let (found, vectors) = (pairs.map(|pair| pair.0), pairs.map(|pair| pair.1));
            assert!(norm(sub(found, values)) < 1e-12, "{found:?} are not {values:?}");
            assert_close(&product(&vectors, &transpose(&vectors)), &IDENTITY, 1e-12);
            assert_close(&build(found, &vectors), &build(values, &axes), 1e-12);
        }
    }

    #[test]
    fn a_regression_follows_its_rows_and_keeps_the_prior_elsewhere() {
        let fitted = ridge_regression(&IDENTITY[..2], &SKEW[..2], &IDENTITY, 1e-9);
        assert_close(&fitted, &[SKEW[0], SKEW[1], IDENTITY[2]], 1e-6);
    }

    #[test]
    fn small_angles_are_exact_and_nothing_has_no_direction() {
        assert!((angle(IDENTITY[0], [1.0, 1e-10, 0.0]).to_radians() - 1e-10).abs() < 1e-20);
        assert_eq!(unit([0.0; 3]), None);
    }
}
