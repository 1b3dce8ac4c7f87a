//! From a map of density to the numbers of its [`Kernel`], if 16 bits hold it within one level.

use std::array::from_fn;
use std::f64::consts::LN_2;

use super::fractions::{Fractions, ONE};
use super::kernel::{EXP_ERROR, Kernel, PIECES, Pieces, STEPS_PER_DENSITY, Steepening, WHITE};
use crate::maps::affine::Affine;
use crate::maps::path::{Leg, Path};
use crate::math::linalg::{self, Vec3};
use crate::simd::each;

/// The largest size of a sum, which leaves room for the rounding of its terms.
const REACH: f64 = 32750.0;

/// The kernel of `exp2(map(x) + path(x))`, where `x` is what `fractions` stand for.
pub fn lower(fractions: Fractions, map: &Affine, path: Option<&Path>) -> Option<Kernel> {
    let Fractions { centre, radius, error, .. } = fractions;

    // The reading fills its 16 bits.
    let reading = path.map_or([0.0; 3], |path| path.reading);
    let reading_scale = REACH / linalg::dot(reading.map(f64::abs), radius).max(1e-9);
    let legs = path.iter().flat_map(|path| path.legs()).filter(|leg| linalg::norm(leg.step) > 0.0);
    let course = Course::new(legs.map(|Leg { start, width, step }| Leg {
        start: (start - linalg::dot(centre, reading)) * reading_scale,
        width: width * reading_scale,
        step,
    }))?;

    // Exponents are halved until they fit, and until the path's slopes are fractions.
    let middle = course.middle();
    let at_centre = each!(c => map.at(centre)[c] + middle[c] + WHITE / (STEPS_PER_DENSITY * LN_2));
    let spread = each!(c => {
        course.radius()[c] + (0..3).map(|row| (map.matrix[row][c] * radius[row]).abs()).sum::<f64>()
    });
    let largest = each!(c => spread[c].max(at_centre[c].abs()).max(course.steepest()[c] * ONE));
    let scale_of = |doublings: u32| STEPS_PER_DENSITY * LN_2 / f64::from(1 << doublings);
    let doublings = (0..3).find(|&n| largest.iter().all(|x| x * scale_of(n) <= REACH))?;
    let scale = scale_of(doublings);

    let weights = each!(c => {
        let [r, g, b] = linalg::scale(map.matrix[c], scale * radius[c]);
        [r, g, b, reading[c] * reading_scale * radius[c]]
    });
    let errors: [f64; 4] = from_fn(|sum| {
        let of_term = |c: usize| {
            let weight = weights[c][sum];
            let rounding = if weight.round() == 0.0 { 0.0 } else { 0.5 };
            rounding + (weight - weight.round()).abs() + weight.abs() / ONE * error[c]
        };
        (0..3).map(of_term).sum()
    });
    let is_steep =
        doublings > 0 || (0..3).any(|c| (spread[c] + at_centre[c].abs()) * scale > REACH);
    let offset = at_centre.map(|exponent| if is_steep { (exponent * scale).round() } else { 0.0 });
    let shift = each!(c => (at_centre[c] - middle[c]) * scale - offset[c]);
    let (pieces, path_errors) = course.pieces(scale, shift, errors[3]);

    // A step counts most at white. Results less than a level apart round at most one apart.
    let levels = each!(c => (errors[c] + path_errors[c]) * 256.0 * LN_2 / scale + EXP_ERROR);
    levels.iter().all(|&error| error < 1.0).then(|| Kernel {
        fractions,
        weights: weights.map(|row| row.map(|weight| weight.round() as i16)),
        path: pieces,
        steepening: is_steep.then_some(Steepening { offset: offset.map(|x| x as i16), doublings }),
    })
}

/// A path as its corners, each a reading in steps and the shift there. There is at least one.
struct Course(Vec<(f64, Vec3)>);

impl Course {
    /// That of `legs` over the readings that 16 bits hold, if it has few enough pieces.
    fn new(legs: impl Iterator<Item = Leg> + Clone) -> Option<Self> {
        let ends = legs.clone().flat_map(|leg| [leg.start, leg.start + leg.width]);
        let mut corners: Vec<_> = ends.map(|at| at.clamp(-ONE, ONE - 1.0)).collect();
        corners.sort_by(f64::total_cmp);
        corners.dedup_by(|a, b| *a - *b < 1e-6);
        if corners.len() > PIECES + 1 {
            return None;
        }
        corners.resize(corners.len().max(1), 0.0);
        let shift = |at: f64| {
            legs.clone().fold([0.0; 3], |sum, Leg { start, width, step }| {
                linalg::add(sum, linalg::scale(step, ((at - start) / width).clamp(0.0, 1.0)))
            })
        };
        Some(Self(corners.into_iter().map(|at| (at, shift(at))).collect()))
    }

    fn extremes(&self) -> [Vec3; 2] {
        let shifts = self.0.iter().map(|(_, shift)| shift);
        [f64::min, f64::max]
            .map(|end| each!(c => shifts.clone().map(|x| x[c]).fold(self.0[0].1[c], end)))
    }

    fn middle(&self) -> Vec3 {
        let [low, high] = self.extremes();
        linalg::lerp(low, high, 0.5)
    }

    fn radius(&self) -> Vec3 {
        linalg::sub(self.extremes()[1], self.middle())
    }

    fn slopes(&self) -> impl Iterator<Item = Vec3> {
        let slope =
            |[(from, a), (to, b)]: &[(f64, Vec3); 2]| each!(c => (b[c] - a[c]) / (to - from));
        self.0.array_windows().map(slope)
    }

    fn steepest(&self) -> Vec3 {
        self.slopes().fold([0.0; 3], |most, slope| each!(c => slope[c].abs().max(most[c])))
    }

    /// The pieces of `course * scale + shift`, and the most that they put each exponent off.
    fn pieces(&self, scale: f64, shift: Vec3, reading_error: f64) -> (Pieces, Vec3) {
        let corner = |k: usize| self.0[k.min(self.0.len() - 1)];
        let mut pieces = Pieces {
            ends: [0, PIECES].map(|k| corner(k).0.round() as i16),
            joints: from_fn(|k| {
                if k + 2 < self.0.len() { corner(k + 1).0.floor() as i16 } else { i16::MAX }
            }),
            ..Pieces::default()
        };
        let mut errors = [0.0_f64; 3];
        let slopes = self.slopes().chain((self.0.len() == 1).then_some([0.0; 3]));
        for (k, slopes) in slopes.enumerate() {
            let ((from, a), (to, b)) = (corner(k), corner(k + 1));
            for c in 0..3 {
                let slope = (slopes[c] * scale * ONE).round();
                let base = a[c].midpoint(b[c]) * scale + shift[c] - slope / ONE * from.midpoint(to);
                // Sums wrap around, and so may this.
                (pieces.slopes[c][k], pieces.bases[c][k]) =
                    (slope as i16, base.round() as i32 as i16);
                let tilt = (slope / ONE - slopes[c] * scale).abs() * (to - from) / 2.0;
                let rounding = if slope == 0.0 { 0.0 } else { 0.5 };
                errors[c] = errors[c].max(tilt + rounding + (base - base.round()).abs());
            }
        }
        // The ends are rounded too.
        let misreading = linalg::scale(self.steepest(), scale * (reading_error + 0.5));
        (pieces, linalg::add(errors, misreading))
    }
}
