//! Perturbations of an image's own staining.

use std::array::from_fn;

use crate::Profile;
use crate::maps::affine::Affine;
use crate::maps::recolor;
use crate::math::linalg::{self, Mat3, Vec3};
use crate::pixels::Pipeline;

/// The pass that gives each stain's concentration a gain and a bias (Tellez et al., 2018).
pub fn concentration_jitter(stains: &Profile, gain: Vec3, bias: Vec3) -> Pipeline {
    let vectors = stains.vectors.matrix();
    let scaled = linalg::product(&linalg::diagonal(gain), vectors);
    let map = recolor::swap_stains(&stains.vectors, &scaled);
    let offset = linalg::times(bias, vectors);
    recolor::affine(stains.white, &Affine { offset, ..map }, stains.white)
}

/// The pass that adds a row of `shift` to each stain's vector, and scales its concentration.
/// A missing stain is left alone.
pub fn vector_jitter(source: &Profile, shift: &Mat3, gain: Vec3) -> Pipeline {
    let target = from_fn(|stain| {
        let vector = source.vectors.matrix()[stain];
        if stain >= source.vectors.count() || source.missing[stain] {
            return vector;
        }
        // No channel is pushed into negative absorbance.
        let moved = from_fn(|c| (vector[c] + shift[stain][c]).max(vector[c].min(0.0)));
        linalg::scale(linalg::unit(moved).unwrap_or(vector), gain[stain])
    });
    recolor::affine(source.white, &recolor::swap_stains(&source.vectors, &target), source.white)
}
