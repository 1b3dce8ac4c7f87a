//! Stain Mix-up (Chang et al., MICCAI 2021). `weight` is the target's share, the paper's
//! `1 - alpha`.

use std::array::from_fn;

use crate::Profile;
use crate::maps::affine::Affine;
use crate::maps::{depth, recolor};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::normalize::matching;
use crate::normalize::stains::MatchStrength;
use crate::pixels::Pipeline;
use crate::profile::Status;

/// Equations 2 to 4, on non-negative concentrations and the source's white.
pub fn published_mixup(source: &Profile, target: &Profile, weight: f64, scale: f64) -> Pipeline {
    if source.status() == Status::Blank {
        return Pipeline::identity();
    }
    let mixed = mix_vectors(source, target, weight);
    // Equation 3 scales the concentrations, which is the same as scaling the vectors.
    let scaled = Affine::linear(mixed.map(|vector| linalg::scale(vector, scale)));
    recolor::nonnegative(&source.vectors, source.white, &scaled, source.white)
}

/// Scales each stain by its `gain`, and goes `weight` of the way that the default normalizer would
/// go to the target. `standard` holds the vectors that chromogens are measured with.
pub fn mixup(
    source: &Profile,
    target: &Profile,
    standard: Option<&Profile>,
    weight: f64,
    gain: Vec3,
) -> Pipeline {
    if source.status() == Status::Blank {
        return Pipeline::identity();
    }
    let gain = from_fn(|stain| if source.missing[stain] { 1.0 } else { gain[stain] });
    let scaled = linalg::product(&linalg::diagonal(gain), source.vectors.matrix());
    let jitter = recolor::swap_stains(&source.vectors, &scaled);
    if let Some(map) = matching::between(source, target, standard, MatchStrength::ExceptChromogens)
    {
        return map.scaled(weight).after(&jitter.matrix).pipeline();
    }
    // Presets and typed-in profiles have only vectors to mix.
    let mixed = mix_vectors(source, target, weight);
    let map = jitter.then(&recolor::swap_stains(&source.vectors, &mixed));
    let [white, other_white] = [source.white, target.white].map(depth::stretched);
    recolor::affine(white, &map, linalg::lerp(white, other_white, weight)).keeping_padding()
}

/// Equation 2, with each of the source's stains mixed with its partner, if it has one.
fn mix_vectors(source: &Profile, target: &Profile, weight: f64) -> Mat3 {
    let partners = source.vectors.pair_with(&target.vectors);
    let (own, other) = (source.vectors.matrix(), target.vectors.matrix());
    from_fn(|stain| {
        partners[stain]
            .map_or(own[stain], |partner| linalg::lerp(own[stain], other[partner], weight))
    })
}
