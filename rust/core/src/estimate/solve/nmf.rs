//! Sparse non-negative matrix factorization (Vahadane et al., 2016), run to convergence.
//!
//! It minimises the mean of `|od - c W|^2 / 2 + sparsity |c|_1` over `c >= 0` and `W >= 0` with
//! unit rows. Each round solves for `c` exactly and updates `W` from `C'C` and `C'od`. Those
//! rounds alone need 20 to 150 passes over the pixels; with Anderson mixing, about ten do.

use std::array::from_fn;
use std::ops::Range;

use super::Plane;
use crate::estimate::Densities;
use crate::maps::unmix::{self, NonNegativePair, NonNegativeTriple};
use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::pixels::PixelFn;
use crate::runtime::parallel;
use crate::simd::{Precision, Simd, SimdBase, SimdFloat, each, splat, vectorized};
use crate::{Result, Vectors};

/// A round that moves the vectors by less than this is the last.
const TOLERANCE: f64 = 2e-5;
/// Reached only where the objective is flat, so that further rounds gain nothing.
const MOST_ROUNDS: usize = 200;
/// A large set is first solved on about this many of its pixels.
const WARM_UP_PIXELS: usize = 16 * 1024;

/// Two stain vectors, in no particular order, found from the densities alone.
pub fn solve(densities: &Densities, sparsity: f64) -> Result<Vectors> {
    let step = densities.len() / WARM_UP_PIXELS;
    let start = match step {
        0..4 => either_side_of_the_mean(densities),
        _ => solve(&densities.thinned(step), sparsity)?,
    };
    refine(densities, start, sparsity, [false; 3])
}

/// The minimum that is reached from `start` while the `held` stains keep their vectors.
pub fn refine(
    densities: &Densities,
    start: Vectors,
    sparsity: f64,
    held: [bool; 3],
) -> Result<Vectors> {
    let mut mixing = Anderson::default();
    let (mut trial, mut accepted, mut best_gain) = (start, start, 0.0);
    for _ in 0..MOST_ROUNDS {
        let sums = Sums::of(densities, &trial, sparsity)?;
        let gain = sums.gain(&trial);
        // Mixing may overshoot, which a plain round never does. The margin is for rounding.
        if trial != accepted && gain < best_gain * (1.0 - 3e-6) {
            (trial, mixing) = (accepted, Anderson::default());
            continue;
        }
        let Ok(updated) = Vectors::new(&sums.update(&trial, held)[..trial.count()]) else {
            // Two stains have become one.
            return Ok(trial);
        };
        (accepted, best_gain) = (updated, gain);
        let step = difference(updated.matrix(), trial.matrix());
        if inner(&step, &step) < TOLERANCE * TOLERANCE {
            break;
        }
        let mixed = mixing.next(*updated.matrix(), step);
        let mixed: Mat3 = each!(s => if held[s] { start.matrix()[s] } else { positive(mixed[s]) });
        trial = Vectors::new(&mixed[..start.count()]).unwrap_or(updated);
    }
    Ok(accepted)
}

/// A start inside the cloud of pixels. Textbook vectors lie outside it, where one of them can be
/// left with a few odd pixels.
fn either_side_of_the_mean(densities: &Densities) -> Vectors {
    let plane = Plane::of(densities, false);
    let spread = plane.variances[1].sqrt().atan2(plane.variances[0].sqrt()).max(0.02);
    Vectors::new(&[spread, -spread].map(|angle| positive(plane.direction(angle))))
        .or_else(|_| Vectors::new(&IDENTITY[..2]))
        .expect("two axes are independent")
}

/// `vector` without negative absorbance.
pub(super) fn positive(vector: Vec3) -> Vec3 {
    vector.map(|value| value.max(0.0))
}

/// What a round needs from the pixels, given their optimal concentrations `C`.
#[derive(Default)]
struct Sums {
    /// `C'C`.
    squares: Mat3,
    /// `C'od`.
    products: Mat3,
}

impl Sums {
    fn of(densities: &Densities, vectors: &Vectors, sparsity: f64) -> Result<Self> {
        let free = unmix::unconstrained(vectors, [sparsity; 3]);
        let runs = parallel::map(densities.runs(), densities.len() / 2, |run| {
            Ok(if vectors.count() == 3 {
                let code = (free, NonNegativeTriple::new(vectors));
                vectorized!(simd => Self::of_run::<_, 3>(simd, densities, run, code))
            } else {
                let code = (free, NonNegativePair::new(vectors));
                vectorized!(simd => Self::of_run::<_, 2>(simd, densities, run, code))
            })
        })?;
        Ok(runs.iter().fold(Self::default(), |total, run| Self {
            squares: each!(s => linalg::add(total.squares[s], run.squares[s])),
            products: each!(s => linalg::add(total.products[s], run.products[s])),
        }))
    }

    #[inline(always)]
    fn of_run<S: Simd, const STAINS: usize>(
        simd: S,
        densities: &Densities,
        run: Range<usize>,
        code: impl PixelFn,
    ) -> Self {
        let zeros = [[splat(simd, 0.0); 3]; 3];
        let (mut squares, mut products) = (zeros, zeros);
        for start in run.step_by(S::f32s::LEN) {
            let od = densities.load(simd, start);
            let c = code.at_lanes(simd, od, Precision::Float);
            for s in 0..STAINS {
                for i in 0..3 {
                    products[s][i] = c[s].mul_add(od[i], products[s][i]);
                    if i <= s {
                        squares[s][i] = c[s].mul_add(c[i], squares[s][i]);
                    }
                }
            }
        }
        Self {
            squares: each!(s => each!(t => squares[s.max(t)][s.min(t)].reduce_sum().into())),
            products: each!(s => each!(i => products[s][i].reduce_sum().into())),
        }
    }

    /// How far the objective is below its value at `c = 0`; at the optimal `c`, `|c W|^2 / 2`.
    fn gain(&self, vectors: &Vectors) -> f64 {
        inner(&self.squares, &vectors.gram()) / 2.0
    }

    /// Block coordinate descent on the rows of `W`. A stain that no pixel uses stays where it is.
    fn update(&self, vectors: &Vectors, held: [bool; 3]) -> Mat3 {
        const SWEEPS: usize = 3;
        let mut rows = *vectors.matrix();
        for _ in 0..SWEEPS {
            for s in (0..vectors.count()).filter(|&s| !held[s]) {
                let mut overlaps = self.squares[s];
                overlaps[s] = 0.0;
                let unexplained = linalg::sub(self.products[s], linalg::times(overlaps, &rows));
                rows[s] = linalg::unit(positive(unexplained)).unwrap_or(rows[s]);
            }
        }
        rows
    }
}

/// Anderson mixing: the combination of the last four iterates whose steps cancel best.
#[derive(Default)]
struct Anderson {
    /// Earlier iterates, each with the step that led to it; the newest is first.
    history: [Option<(Mat3, Mat3)>; 3],
}

impl Anderson {
    fn next(&mut self, iterate: Mat3, step: Mat3) -> Mat3 {
        let changes = self.history.map(|earlier| {
            let (old_iterate, old_step) = earlier.unwrap_or((iterate, step));
            (difference(&iterate, &old_iterate), difference(&step, &old_step))
        });
        self.history = [Some((iterate, step)), self.history[0], self.history[1]];

        let mut normal: Mat3 = from_fn(|i| from_fn(|j| inner(&changes[i].1, &changes[j].1)));
        for i in 0..3 {
            normal[i][i] = if normal[i][i] > 0.0 { normal[i][i] * (1.0 + 1e-6) } else { 1.0 };
        }
        let overlaps = from_fn(|i| inner(&changes[i].1, &step));
        let weights = linalg::inverse(&normal).map_or([0.0; 3], |m| linalg::times(overlaps, &m));
        from_fn(|s| linalg::sub(iterate[s], linalg::times(weights, &from_fn(|i| changes[i].0[s]))))
    }
}

fn difference(a: &Mat3, b: &Mat3) -> Mat3 {
    from_fn(|s| linalg::sub(a[s], b[s]))
}

fn inner(a: &Mat3, b: &Mat3) -> f64 {
    (0..3).map(|s| linalg::dot(a[s], b[s])).sum()
}
