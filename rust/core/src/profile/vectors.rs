//! Stain vectors that are known to be usable.

use std::array::from_fn;

use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::{Error, Result};

/// Below this determinant of the Gram matrix (two vectors 0.06 degrees apart), unmixing in
/// single precision is noise.
const LEAST_INDEPENDENCE: f64 = 1e-6;

/// One to three independent unit vectors of optical density.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vectors {
    matrix: Mat3,
    count: usize,
}

impl Vectors {
    /// Checks `rows` and scales each to unit length.
    pub fn new(rows: &[Vec3]) -> Result<Self> {
        let refuse = |message: String| Err(Error::Profile(message));
        let count = rows.len();
        if !(1..=3).contains(&count) {
            return refuse(format!("three colour channels separate 1 to 3 stains, not {count}"));
        }
        let mut matrix = [[0.0; 3]; 3];
        for (index, &row) in rows.iter().enumerate() {
            if !row.iter().all(|value| value.is_finite()) {
                return refuse(format!("stain vector {index} holds NaN or infinity: {row:?}"));
            }
            let Some(unit) = linalg::unit(row) else {
                return refuse(format!("stain vector {index} has no direction; leave it out"));
            };
            // Scaling twice would change the last bits of a saved profile.
            let is_unit = (linalg::norm(row) - 1.0).abs() < 1e-12;
            matrix[index] = if is_unit { row } else { unit };
        }
        let vectors = Self { matrix, count };
        if linalg::determinant(&vectors.gram()) < LEAST_INDEPENDENCE {
            return refuse(
                "the stain vectors are linearly dependent (the matrix is singular), so their \
                 stains cannot be told apart; leave one out"
                    .into(),
            );
        }
        Ok(vectors)
    }

    /// The number of stains.
    pub fn count(&self) -> usize {
        self.count
    }

    /// One row for each stain.
    pub fn rows(&self) -> &[Vec3] {
        &self.matrix[..self.count]
    }

    /// The rows, padded with zeros to three.
    pub fn matrix(&self) -> &Mat3 {
        &self.matrix
    }

    /// The scalar products of the rows, padded with the identity.
    pub fn gram(&self) -> Mat3 {
        let gram = linalg::product(&self.matrix, &linalg::transpose(&self.matrix));
        from_fn(|stain| if stain < self.count { gram[stain] } else { IDENTITY[stain] })
    }

    /// The inverse of [`gram`](Self::gram).
    pub fn inverse_gram(&self) -> Mat3 {
        linalg::inverse(&self.gram()).expect("the vectors are independent")
    }

    /// The matrix that turns density into least-squares concentrations, padded with zeros.
    pub fn pseudo_inverse(&self) -> Mat3 {
        linalg::product(&linalg::transpose(&self.matrix), &self.inverse_gram())
    }

    /// For each of these stains, the index of its partner in `other`: the one-to-one pairing
    /// with the largest sum of cosines. Stains left over when `other` has fewer get `None`.
    pub fn pair_with(&self, other: &Self) -> [Option<usize>; 3] {
        const ORDERS: [[usize; 3]; 6] =
            [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let likeness = |order: &[usize; 3]| -> f64 {
            (0..3).map(|stain| linalg::dot(self.matrix[stain], other.matrix[order[stain]])).sum()
        };
        let best = ORDERS.iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        let best = best.expect("there are six orders");
        from_fn(|stain| (stain < self.count && best[stain] < other.count).then_some(best[stain]))
    }
}
