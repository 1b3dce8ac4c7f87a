//! Normalization between two stain profiles.

use super::matching;
use super::tone_map::keep_chromogens;
use crate::maps::affine::Affine;
use crate::maps::{depth, recolor};
use crate::math::linalg::{self, Mat3};
use crate::pixels::Pipeline;
use crate::profile::Status;
use crate::{Profile, Vectors};

/// How pixels are redrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// By [`matching`] where both were estimated, else by swapping stains. Other colours are kept.
    Default,
    /// From least-squares concentrations alone, as Macenko et al. do.
    LeastSquares,
    /// From non-negative concentrations alone, as Vahadane et al. do.
    NonNegative,
}

/// Which stains take the target's strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchStrength {
    /// None: only colours change.
    Never,
    /// All but chromogens, whose strength is what users measure.
    ExceptChromogens,
    /// All.
    Always,
}

/// The pass that gives images stained like `source` the staining of `target`.
///
/// `standard` has the published vectors that the source's chromogens are measured with, if known.
pub fn pipeline(
    source: &Profile,
    target: &Profile,
    standard: Option<&Profile>,
    recipe: Recipe,
    strength: MatchStrength,
) -> Pipeline {
    if source.status() == Status::Blank || (recipe == Recipe::Default && source == target) {
        return Pipeline::identity();
    }
    if recipe == Recipe::Default
        && let Some(map) = matching::between(source, target, standard, strength)
    {
        return map.pipeline();
    }

    let (white, new_white) = (depth::stretched(source.white), depth::stretched(target.white));
    let (vectors, rows) = swap(source, target, strength);
    let draw = Affine::linear(rows);
    match recipe {
        Recipe::Default => {
            // An estimated nuclear stain leans towards the chromogen, and would add to it.
            let is_estimated = source.tones.is_some() || target.tones.is_some();
            let standard = standard.filter(|_| is_estimated && strength != MatchStrength::Always);
            let standard = standard.filter(|_| (0..3).any(|s| source.is_chromogen(s)));
            let matrix = standard
                .into_iter()
                .fold(recolor::swap_stains(&vectors, &rows).matrix, keep_chromogens);
            recolor::affine(white, &Affine::linear(matrix), new_white).keeping_padding()
        }
        Recipe::LeastSquares => {
            let unmix = Affine::linear(vectors.pseudo_inverse());
            recolor::affine(white, &unmix.then(&draw), new_white)
        }
        Recipe::NonNegative => recolor::nonnegative(&vectors, white, &draw, new_white),
    }
}

/// The vectors to unmix with, and the row that each is redrawn with, whose length is its gain.
/// A stain stays as it is if the target lacks it, or has a dye where it is a chromogen.
fn swap(source: &Profile, target: &Profile, strength: MatchStrength) -> (Vectors, Mat3) {
    let (mut basis, mut rows) = (*source.vectors.matrix(), *source.vectors.matrix());
    for (own, partner) in source.vectors.pair_with(&target.vectors).into_iter().enumerate() {
        let Some(partner) = partner else { continue };
        let (vector, is_chromogen) =
            (target.vectors.matrix()[partner], target.is_chromogen(partner));
        if source.missing[own] {
            // Traces too weak to be named are most likely the target's chromogen.
            if is_chromogen {
                (basis[own], rows[own]) = (vector, vector);
            }
        } else if !target.missing[partner] && source.is_chromogen(own) == is_chromogen {
            let is_matched = match strength {
                MatchStrength::Never => false,
                MatchStrength::ExceptChromogens => !is_chromogen,
                MatchStrength::Always => true,
            };
            let gain = match (source.strength, target.strength) {
                (Some(has), Some(wants)) if is_matched && has[own].min(wants[partner]) > 1e-3 => {
                    wants[partner] / has[own]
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
