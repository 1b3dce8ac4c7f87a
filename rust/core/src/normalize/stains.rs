//! Normalization between two stain profiles.

use super::anchored;
use crate::affine::Affine;
use crate::estimate::anchors::Anchors;
use crate::linalg::{self, Mat3};
use crate::pixels::Pipeline;
use crate::profile::Status;
use crate::{Profile, Vectors, depth, recolor};

/// The default method changes a stain's strength by at most this factor.
const LARGEST_GAIN: f64 = 2.0;

/// How pixels are redrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// By [`anchored`] where that applies, else by swapping stains. Other colours are kept.
    Default,
    /// From least-squares concentrations alone, as Macenko et al. do.
    LeastSquares,
    /// From non-negative concentrations alone, as Vahadane et al. do.
    NonNegative,
}

/// Which stains take the target's strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// None: only colours change.
    Keep,
    /// All but chromogens, whose strength is what users measure.
    ExceptChromogens,
    /// All.
    Match,
}

/// The pass that gives images stained like `source` the staining of `target`.
///
/// `standard` has the published vectors that the source's chromogens are measured with, if known.
pub fn pipeline(
    source: &Profile,
    target: &Profile,
    standard: Option<&Profile>,
    recipe: Recipe,
    strength: Strength,
) -> Pipeline {
    if source.status() == Status::Blank || (recipe == Recipe::Default && source == target) {
        return Pipeline::identity();
    }
    let (white, mut new_white) = (depth::stretched(source.white), depth::stretched(target.white));
    let (anchors, mut goal) = (Anchors::of(source), Anchors::of(target));
    if let (Some(goal), Recipe::Default) = (&mut goal, recipe) {
        new_white = goal.clear_glass(new_white, white);
    }
    let evidence = anchors.filter(|_| !source.missing[0]).map_or(0.0, |a| a.nuclear_evidence());
    let can_anchor = !(source.needs_unmixing() || target.needs_unmixing() || target.missing[0]);
    if let (Some(own), Some(wanted)) = (anchors, goal)
        && recipe == Recipe::Default
        && strength != Strength::Keep
        && can_anchor
    {
        return anchored::pipeline((&own, white), (&wanted, new_white), evidence).keeping_padding();
    }

    let limits = match recipe {
        Recipe::Default => (1.0 / LARGEST_GAIN, 1.0 + (LARGEST_GAIN - 1.0) * evidence),
        _ => (0.0, f64::INFINITY),
    };
    let (vectors, rows) = swap(source, target, strength, limits);
    let draw = Affine::linear(rows);
    match recipe {
        Recipe::Default => {
            let is_estimated = anchors.is_some() || goal.is_some();
            let standard = standard.filter(|_| is_estimated && strength != Strength::Match);
            let map =
                standard.into_iter().fold(recolor::swap_stains(&vectors, &rows), keep_readings);
            recolor::affine(white, &map, new_white).keeping_padding()
        }
        Recipe::LeastSquares => {
            let unmix = Affine::linear(vectors.pseudo_inverse());
            recolor::affine(white, &unmix.then(&draw), new_white)
        }
        Recipe::NonNegative => recolor::nonnegative(&vectors, white, &draw, new_white),
    }
}

/// `map`, changed so that every pixel keeps its concentration of the chromogens of `standard`.
///
/// Where stains overlap, an estimated counterstain leans towards the chromogen. Drawing with it
/// would make negative nuclei positive for whoever measures with the published vectors.
fn keep_readings(mut map: Affine, standard: &Profile) -> Affine {
    let vectors = &standard.vectors;
    let readers = linalg::transpose(&vectors.pseudo_inverse());
    for stain in (0..vectors.count()).filter(|&stain| standard.chromogens[stain]) {
        for (row, reading) in map.matrix.iter_mut().zip(readers[stain]) {
            let excess = linalg::dot(*row, readers[stain]) - reading;
            *row = linalg::sub(*row, linalg::scale(vectors.matrix()[stain], excess));
        }
    }
    map
}

/// The vectors to unmix with, and the row that each is redrawn with, whose length is its gain.
/// A stain stays as it is if the target lacks it, or has a dye where it is a chromogen.
fn swap(
    source: &Profile,
    target: &Profile,
    strength: Strength,
    (least_gain, largest_gain): (f64, f64),
) -> (Vectors, Mat3) {
    let (mut basis, mut rows) = (*source.vectors.matrix(), *source.vectors.matrix());
    for (own, partner) in source.vectors.pair_with(&target.vectors).into_iter().enumerate() {
        let Some(partner) = partner else { continue };
        let (vector, is_chromogen) = (target.vectors.matrix()[partner], target.chromogens[partner]);
        if source.missing[own] {
            // Traces too weak to be named are most likely the target's chromogen.
            if is_chromogen {
                (basis[own], rows[own]) = (vector, vector);
            }
        } else if !target.missing[partner] && source.chromogens[own] == is_chromogen {
            let is_matched = match strength {
                Strength::Keep => false,
                Strength::ExceptChromogens => !is_chromogen,
                Strength::Match => true,
            };
            let gain = match (source.strength, target.strength) {
                (Some(has), Some(wants)) if is_matched && has[own].min(wants[partner]) > 1e-3 => {
                    let gain = wants[partner] / has[own];
                    if is_chromogen { gain } else { gain.clamp(least_gain, largest_gain) }
                }
                _ => 1.0,
            };
            rows[own] = linalg::scale(vector, gain);
        }
    }
    match Vectors::new(&basis[..source.vectors.count()]) {
        Ok(vectors) => (vectors, rows),
        Err(_) => (source.vectors, *source.vectors.matrix()),
    }
}
