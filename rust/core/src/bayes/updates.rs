//! The paper's updates, one function for each equation.
//!
//! They see the concentrations only through [`MapProducts`], so both solvers share them. `F` is the
//! prior's filter (equation 7: a pixel less the mean of its four neighbours), and `MN` the
//! number of pixels.

use super::spectrum::{EIGENVALUES, PerNode, Spectrum};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::{Result, Vectors};

/// No image counts as cleaner than rounding to 8 bits leaves white, whatever its type. This keeps
/// `beta` finite where the stains explain everything.
pub const LEAST_NOISE: f64 = 1.0 / (255.0 * 255.0 * 12.0);
/// A unit vector's three components cannot vary more than this.
const MOST_VECTOR_VARIANCE: f64 = 1.0 / 3.0;

/// The matrix `diagonal I + smoothing F'F`: the precision of equation 23, over `beta`.
#[derive(Clone, Copy, Debug)]
pub struct PrecisionMatrix {
    /// `<|m_s|^2>`.
    pub diagonal: f64,
    /// `alpha_s / beta`.
    pub smoothing: f64,
}

impl PrecisionMatrix {
    /// The eigenvalue of the inverse where the Laplacian's is `laplacian`.
    #[inline(always)]
    pub fn gain(&self, laplacian: f64) -> f64 {
        1.0 / (self.diagonal + self.smoothing * (laplacian * laplacian))
    }

    /// The traces of the inverse and of `F'F` times it, given the `counts` of eigenvalues.
    pub fn traces(&self, counts: &PerNode) -> (f64, f64) {
        let eigenvalues = &EIGENVALUES;
        let gains: PerNode = std::array::from_fn(|i| counts[i] * self.gain(eigenvalues[i]));
        let roughness = eigenvalues.map(|laplacian| laplacian * laplacian);
        let gains = ndarray::aview1(&gains);
        (gains.sum(), gains.dot(&ndarray::aview1(&roughness)))
    }
}

/// Equations 20 and 21: `z = vector . y - sum_k overlaps[k] c_k`.
#[derive(Clone, Copy, Debug)]
pub struct Unexplained {
    /// `<m_s>`.
    pub vector: Vec3,
    /// `<m_s> . <m_k>` for each other stain, and zero for this one.
    pub overlaps: Vec3,
}

/// Sums over all pixels of the mean concentrations, or the traces of their covariance.
#[derive(Clone, Copy, Debug, Default)]
pub struct MapProducts {
    /// Row `s` is the sum of `c_s y`. The covariance has none.
    pub with_density: Mat3,
    /// The sum of `c_s c_k`.
    pub products: Mat3,
    /// `c_s' F'F c_s`.
    pub roughness: Vec3,
}

/// The mean concentrations `<c_s>`, as one solver holds them.
pub trait Concentrations {
    /// Sets one stain to `precision^-1 z`, and returns the squared norm of the change.
    fn solve(&mut self, stain: usize, precision: &PrecisionMatrix, z: &Unexplained) -> Result<f64>;

    /// The sums that the other updates need.
    fn moments(&mut self) -> Result<MapProducts>;
}

/// The distribution `q` of equation 12, without the pixels of its mean.
#[derive(Clone, Debug)]
pub struct State {
    /// `MN`.
    pub pixels: f64,
    /// `<m_s>`.
    pub vectors: Vectors,
    /// The variance of each component of `m_s`.
    pub vector_variance: Vec3,
    /// What is known of `<c_s>`.
    pub mean: MapProducts,
    /// What is known of `Sigma_c`.
    pub covariance: MapProducts,
    /// The precision of the noise.
    pub beta: f64,
    /// The precision of each stain's smoothness prior.
    pub alpha: Vec3,
    /// The precision of each vector's prior.
    pub gamma: Vec3,
}

impl State {
    /// The start of every algorithm: given vectors, their least-squares `mean`, and no variance.
    pub fn new(pixels: f64, vectors: Vectors, mean: MapProducts) -> Self {
        let (zeros, covariance) = ([0.0; 3], MapProducts::default());
        let (vector_variance, alpha, gamma) = (zeros, zeros, zeros);
        Self { pixels, vectors, vector_variance, mean, covariance, beta: 0.0, alpha, gamma }
    }

    /// Equation 23. Returns the squared norm of the change in `<c_s>`.
    pub fn update_concentration(
        &mut self,
        stain: usize,
        concentrations: &mut dyn Concentrations,
        eigenvalue_counts: &PerNode,
    ) -> Result<f64> {
        let precision = PrecisionMatrix {
            diagonal: self.expected_squared_vector(stain),
            smoothing: self.alpha[stain] / self.beta,
        };
        let (trace, roughness) = precision.traces(eigenvalue_counts);
        self.covariance.products[stain][stain] = trace / self.beta;
        self.covariance.roughness[stain] = roughness / self.beta;

        let mut overlaps = self.vectors.gram()[stain];
        overlaps[stain] = 0.0;
        let z = Unexplained { vector: self.vectors.rows()[stain], overlaps };
        concentrations.solve(stain, &precision, &z)
    }

    /// Equations 27 to 29, and the scaling to unit length that follows them. A vector stays as it
    /// is if it would vanish or fall onto another.
    pub fn update_vector(&mut self, stain: usize, reference: Vec3) {
        let precision = self.beta * self.expected_product(stain, stain) + self.gamma[stain];
        let mut rows = self.vectors.rows().to_vec();
        let mut explained = self.mean.with_density[stain];
        for other in (0..rows.len()).filter(|&other| other != stain) {
            let share = linalg::scale(rows[other], self.expected_product(stain, other));
            explained = linalg::sub(explained, share);
        }
        let prior = linalg::scale(reference, self.gamma[stain]);
        let sum = linalg::add(linalg::scale(explained, self.beta), prior);
        let mean = linalg::scale(sum, 1.0 / precision);
        rows[stain] = mean;
        if let Ok(vectors) = Vectors::new(&rows) {
            let variance = 1.0 / (precision * linalg::dot(mean, mean));
            self.vectors = vectors;
            self.vector_variance[stain] = variance.min(MOST_VECTOR_VARIANCE);
        }
    }

    /// Equation 30: the sum of `<c_s c_k>` over all pixels.
    fn expected_product(&self, stain: usize, other: usize) -> f64 {
        self.mean.products[stain][other] + self.covariance.products[stain][other]
    }

    /// Equation 31: `<|m_s|^2>`.
    fn expected_squared_vector(&self, stain: usize) -> f64 {
        1.0 + 3.0 * self.vector_variance[stain]
    }

    /// Equation 32, given the sum of all squared densities.
    pub fn update_beta(&mut self, energy: f64) {
        let variance = self.expected_misfit(energy) / (3.0 * self.pixels.max(1.0));
        self.beta = 1.0 / variance.max(LEAST_NOISE);
    }

    /// Equation 33. `alpha / beta` is at most `most_smoothing`, which a flat map would exceed.
    pub fn update_alpha(&mut self, stain: usize, most_smoothing: f64) {
        let alpha = self.pixels / self.expected_roughness(stain);
        self.alpha[stain] = alpha.min(most_smoothing * self.beta);
    }

    /// Equation 34.
    pub fn update_gamma(&mut self, stain: usize, reference: Vec3) {
        self.gamma[stain] = 3.0 / self.expected_offset(stain, reference).max(f64::EPSILON);
    }

    /// Equation 35: the expected squared distance between the density and `M C'`.
    fn expected_misfit(&self, energy: f64) -> f64 {
        let (rows, gram) = (self.vectors.rows(), self.vectors.gram());
        let of_stain = |s: usize| {
            let of_mean = linalg::dot(gram[s], self.mean.products[s])
                - 2.0 * linalg::dot(rows[s], self.mean.with_density[s]);
            let (trace_c, trace_m) =
                (self.covariance.products[s][s], 3.0 * self.vector_variance[s]);
            of_mean + trace_c + self.mean.products[s][s] * trace_m + trace_c * trace_m
        };
        energy + (0..rows.len()).map(of_stain).sum::<f64>()
    }

    /// Equation 36: `tr(F'F <c_s c_s'>)`.
    fn expected_roughness(&self, stain: usize) -> f64 {
        self.mean.roughness[stain].abs() + self.covariance.roughness[stain]
    }

    /// Equation 37: `<|m_s - reference|^2>`.
    fn expected_offset(&self, stain: usize, reference: Vec3) -> f64 {
        let offset = linalg::sub(self.vectors.rows()[stain], reference);
        linalg::dot(offset, offset) + 3.0 * self.vector_variance[stain]
    }

    /// The paper's stopping criterion: the largest of the stains' squared `changes`, each over
    /// the squared norm of its concentration.
    pub fn relative_change(&self, changes: Vec3) -> f64 {
        let relative = |s: usize| changes[s] / self.mean.products[s][s].max(f64::MIN_POSITIVE);
        (0..self.vectors.count()).map(relative).fold(0.0, f64::max)
    }
}

/// The noise variance in the highest frequencies, where stains leave least: the power of the weakest
/// colour there.
pub fn white_noise_variance(spectrum: &Spectrum) -> f64 {
    let [_, _, (power, _)] =
        linalg::eigenpairs(spectrum.mean_scatter(|laplacian| laplacian.powi(6)));
    power.max(LEAST_NOISE)
}
