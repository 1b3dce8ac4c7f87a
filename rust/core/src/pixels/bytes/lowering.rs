//! From a map of density to the numbers of its [`Kernel`], if 16 bits hold it within one level.

use std::array::from_fn;
use std::f64::consts::LN_2;

use super::fractions::{Fractions, ONE};
use super::kernel::{
    DARKEST, EXP_ERROR, Kernel, MOST_DOUBLINGS, PIECES, Pieces, STEPS_PER_DENSITY, Steepening,
    WHITE,
};
use crate::maps::affine::Affine;
use crate::maps::path::{Leg, Path};
use crate::math::linalg::{self, Vec3};
use crate::simd::each;

/// The largest size of a sum, which leaves room for the rounding of its terms.
const REACH: f64 = 32750.0;

/// The kernel of `exp2(map(x) + path(x))`, where `x` is what `fractions` stand for.
pub fn lower(fractions: Fractions, map: &Affine, path: Option<&Path>) -> Option<Kernel> {
    let Fractions { centre, radius, error, .. } = fractions;

    // The reading fills its 16 bits, and its largest weight needs no rounding.
    let reading = path.map_or([0.0; 3], |path| path.reading);
    let terms = each!(c => (reading[c] * radius[c]).abs().max(1e-9));
    let main = terms.into_iter().fold(0.0, f64::max);
    let reading_scale = (REACH * main / terms.iter().sum::<f64>()).floor() / main;
    let legs = path.iter().flat_map(|path| path.legs()).filter(|leg| linalg::norm(leg.step) > 0.0);
    let course = Course::new(legs.map(|Leg { start, width, step }| Leg {
        start: (start - linalg::dot(centre, reading)) * reading_scale,
        width: width * reading_scale,
        step,
    }))?;

    // Exponents are halved until they fit, and until the path's slopes are fractions.
    let middle = course.middle;
    let at_centre = each!(c => map.at(centre)[c] + middle[c] + WHITE / (STEPS_PER_DENSITY * LN_2));
    let spread = each!(c => {
        course.radius[c] + (0..3).map(|row| (map.matrix[row][c] * radius[row]).abs()).sum::<f64>()
    });
    let steepest = course.steepest.map(|slope| slope * ONE / f64::from(1 << course.zoom().1));
    let largest = each!(c => spread[c].max(at_centre[c].abs()).max(steepest[c]));
    let scale_of = |doublings: u32| STEPS_PER_DENSITY * LN_2 / f64::from(1 << doublings);
    let doublings =
        (0..=MOST_DOUBLINGS).find(|&n| largest.iter().all(|x| x * scale_of(n) <= REACH))?;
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
    let fits = |c: usize| {
        [-spread[c], spread[c]]
            .iter()
            .all(|end| (DARKEST..=REACH).contains(&((at_centre[c] + end) * scale)))
    };
    let is_steep = doublings > 0 || !(0..3).all(fits);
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

/// A path over the readings that 16 bits hold.
struct Course {
    /// Each is a reading in steps, and the shift there. There is at least one.
    corners: Vec<(f64, Vec3)>,
    /// The shifts lie within `radius` of `middle`.
    middle: Vec3,
    radius: Vec3,
    steepest: Vec3,
}

impl Course {
    /// That of `legs`, if it has few enough pieces.
    fn new(legs: impl Iterator<Item = Leg>) -> Option<Self> {
        let legs: Vec<_> = legs.collect();
        let ends = legs.iter().flat_map(|leg| [leg.start, leg.start + leg.width]);
        let mut places: Vec<_> = ends.map(|at| at.clamp(-ONE, ONE - 1.0)).collect();
        places.sort_by(f64::total_cmp);
        places.dedup_by(|a, b| *a - *b < 1e-6);
        if places.len() > PIECES + 1 {
            return None;
        }
        places.resize(places.len().max(1), 0.0);
        let shift = |at: f64| {
            legs.iter().fold([0.0; 3], |sum, &Leg { start, width, step }| {
                linalg::add(sum, linalg::scale(step, ((at - start) / width).clamp(0.0, 1.0)))
            })
        };
        let corners: Vec<_> = places.into_iter().map(|at| (at, shift(at))).collect();
        let (mut low, mut high, mut steepest) = (corners[0].1, corners[0].1, [0.0; 3]);
        for piece @ [_, (_, shift)] in corners.array_windows() {
            (low, high) = (each!(c => low[c].min(shift[c])), each!(c => high[c].max(shift[c])));
            steepest = each!(c => slope(piece)[c].abs().max(steepest[c]));
        }
        let middle = linalg::lerp(low, high, 0.5);
        Some(Self { corners, middle, radius: linalg::sub(high, middle), steepest })
    }

    /// The last corner also stands for those after it.
    fn corner(&self, number: usize) -> (f64, Vec3) {
        self.corners[number.min(self.corners.len() - 1)]
    }

    /// The middle of the readings, and how often their distance from it can be doubled.
    fn zoom(&self) -> (f64, u32) {
        let [first, last] = [0, PIECES].map(|k| self.corner(k).0);
        let room = REACH / ((last - first) / 2.0 + 1.0);
        (first.midpoint(last).round(), (room as u32).max(1).ilog2())
    }

    /// The pieces of `course * scale + shift`, and the most that they put each exponent off.
    fn pieces(&self, scale: f64, shift: Vec3, reading_error: f64) -> (Pieces, Vec3) {
        let count = self.corners.len() - 1;
        let needs_zoom = self.steepest.iter().any(|slope| slope * scale * ONE > REACH);
        let (centre, doublings) = if needs_zoom { self.zoom() } else { (0.0, 0) };
        let mut pieces = Pieces {
            ends: [0, PIECES].map(|k| self.corner(k).0.round() as i16),
            zoom: needs_zoom.then_some((centre as i16, doublings)),
            joints: from_fn(|k| {
                if k + 1 < count { self.corner(k + 1).0.floor() as i16 } else { i16::MAX }
            }),
            ..Pieces::default()
        };
        let (mut errors, unit) = ([0.0_f64; 3], f64::from(1 << doublings) / ONE);
        for k in 0..count.max(1) {
            let piece @ [(from, a), (to, b)] = [self.corner(k), self.corner(k + 1)];
            let wanted = if count == 0 { [0.0; 3] } else { linalg::scale(slope(&piece), scale) };
            for c in 0..3 {
                let slope = (wanted[c] / unit).round();
                let base = a[c].midpoint(b[c]) * scale + shift[c]
                    - slope * unit * (from.midpoint(to) - centre);
                let rounded = base.round();
                // Sums wrap around, and so may this.
                (pieces.slopes[c][k], pieces.bases[c][k]) = (slope as i16, rounded as i32 as i16);
                let tilt = (slope * unit - wanted[c]).abs() * (to - from) / 2.0;
                let rounding = if slope == 0.0 { 0.0 } else { 0.5 };
                errors[c] = errors[c].max(tilt + rounding + (base - rounded).abs());
            }
        }
        // A reading that is held at an end is off by that end's rounding instead.
        let misreading = linalg::scale(self.steepest, scale * reading_error.max(0.5));
        (pieces, linalg::add(errors, misreading))
    }
}

fn slope([(from, a), (to, b)]: &[(f64, Vec3); 2]) -> Vec3 {
    linalg::scale(linalg::sub(*b, *a), (to - from).recip())
}
