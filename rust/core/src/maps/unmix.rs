//! From density to the concentrations of stains with known vectors.

use serde::{Deserialize, Serialize};

use crate::Vectors;
use crate::maps::affine::Affine;
use crate::maps::density;
use crate::math::linalg::{self, Vec3};
use crate::pixels::{Pipeline, PixelFn};
use crate::simd::{Lanes3, Precision, Select, Simd, SimdBase, SimdFloat, each, splat};

/// The pass from an image to signed least-squares concentrations.
pub fn least_squares(vectors: &Vectors, white: Vec3) -> Pipeline {
    density::of_image(white, &Affine::linear(vectors.pseudo_inverse()))
}

/// The pass from an image to the `c >= 0` that minimise `|od - c W|^2 / 2 + sparsity |c|_1`.
pub fn nonnegative(vectors: &Vectors, white: Vec3, sparsity: f64) -> Pipeline {
    density::of_image(white, &unconstrained(vectors, [sparsity; 3])).then(NonNegative::new(vectors))
}

/// From density to the minimiser of `|od - c W|^2 / 2 + sum(sparsity c)` over `c` of any sign.
pub fn unconstrained(vectors: &Vectors, sparsity: Vec3) -> Affine {
    let penalty = each!(stain => if stain < vectors.count() { -sparsity[stain] } else { 0.0 });
    let offset = linalg::times(penalty, &vectors.inverse_gram());
    Affine { matrix: vectors.pseudo_inverse(), offset }
}

/// From the [`unconstrained`] solution to the non-negative one, exactly and without branches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NonNegative {
    /// Two or three. Of two, the third channel becomes zero.
    stains: usize,
    /// For each stain, the cosine between the other two.
    cosines: Vec3,
}

impl NonNegative {
    /// The operation for `vectors`.
    pub fn new(vectors: &Vectors) -> Self {
        let gram = vectors.gram();
        Self { stains: vectors.count().max(2), cosines: [gram[1][2], gram[2][0], gram[0][1]] }
    }

    /// Whether there are unit vectors with these cosines, none of them made of the others.
    pub(crate) fn is_solvable(&self) -> bool {
        let [a, b, c] = self.cosines;
        let squared_volume = 1.0 + 2.0 * a * b * c - linalg::dot(self.cosines, self.cosines);
        c.abs() < 1.0 && (self.stains == 2 || (self.stains == 3 && squared_volume > 0.0))
    }

    pub(crate) fn solver(&self) -> Solver {
        match self.stains {
            3 => Solver::Triple(NonNegativeTriple::of_cosines(self.cosines)),
            _ => Solver::Pair(NonNegativePair { cosine: self.cosines[2] as f32 }),
        }
    }
}

/// [`NonNegative`], ready to run.
#[derive(Clone, Copy)]
pub(crate) enum Solver {
    Pair(NonNegativePair),
    Triple(NonNegativeTriple),
}

impl PixelFn for Solver {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, free: Lanes3<S>, precision: Precision) -> Lanes3<S> {
        match self {
            Self::Pair(pair) => pair.at_lanes(simd, free, precision),
            Self::Triple(triple) => triple.at_lanes(simd, free, precision),
        }
    }
}

/// [`NonNegative`] for up to two stains.
#[derive(Clone, Copy, Debug)]
pub struct NonNegativePair {
    cosine: f32,
}

impl NonNegativePair {
    /// The solver for the first two of `vectors`.
    pub fn new(vectors: &Vectors) -> Self {
        Self { cosine: vectors.gram()[0][1] as f32 }
    }

    /// Holding a negative stain at zero hands the other its share along that one's vector.
    #[inline(always)]
    fn solve<S: Simd>(self, a: S::f32s, b: S::f32s) -> (S::f32s, S::f32s) {
        (b.min(0.0).mul_add(self.cosine, a).max(0.0), a.min(0.0).mul_add(self.cosine, b).max(0.0))
    }
}

impl PixelFn for NonNegativePair {
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, free: Lanes3<S>, _: Precision) -> Lanes3<S> {
        let (a, b) = self.solve::<S>(free[0], free[1]);
        [a, b, splat(simd, 0.0)]
    }
}

/// [`NonNegative`] for three stains.
#[derive(Clone, Copy, Debug)]
pub struct NonNegativeTriple {
    faces: [Face; 3],
}

/// The problem that is left when one stain is held at zero.
#[derive(Clone, Copy, Debug)]
struct Face {
    others: NonNegativePair,
    /// The cosines between the held stain and the next two.
    cosines: [f32; 2],
    /// How one unit of the held stain is best made from the next two.
    shares: [f32; 2],
}

impl NonNegativeTriple {
    /// The solver for three `vectors`.
    pub fn new(vectors: &Vectors) -> Self {
        Self::of_cosines(NonNegative::new(vectors).cosines)
    }

    fn of_cosines(opposite: Vec3) -> Self {
        let faces = each!(held => {
            let between = opposite[held];
            let [a, b] = [opposite[(held + 2) % 3], opposite[(held + 1) % 3]];
            let shares = [a - between * b, b - between * a];
            Face {
                others: NonNegativePair { cosine: between as f32 },
                cosines: [a as f32, b as f32],
                shares: shares.map(|share| (share / (1.0 - between * between)) as f32),
            }
        });
        Self { faces }
    }
}

impl PixelFn for NonNegativeTriple {
    /// A face holds the solution if raising its held stain would not help. If raising helps on
    /// every face, the unconstrained solution is already non-negative.
    #[inline(always)]
    fn at_lanes<S: Simd>(&self, simd: S, free: Lanes3<S>, _: Precision) -> Lanes3<S> {
        let zero = splat(simd, 0.0);
        let mut best = each!(stain => free[stain].max(0.0));
        let mut least_gain = zero;
        for held in 0..3 {
            let (face, i, j) = (&self.faces[held], (held + 1) % 3, (held + 2) % 3);
            let (a, b) = face.others.solve::<S>(
                free[held].mul_add(face.shares[0], free[i]),
                free[held].mul_add(face.shares[1], free[j]),
            );
            let gain = (free[i] - a).mul_add(face.cosines[0], free[held]);
            let gain = (free[j] - b).mul_add(face.cosines[1], gain);
            let is_better = gain.simd_lt(least_gain);
            least_gain = gain.min(least_gain);
            best[held] = is_better.select(zero, best[held]);
            best[i] = is_better.select(a, best[i]);
            best[j] = is_better.select(b, best[j]);
        }
        best
    }
}
