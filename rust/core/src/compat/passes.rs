//! Passes between images, densities and concentrations, in another tool's convention.

use crate::maps::affine::Affine;
use crate::maps::density::{self, Log};
use crate::maps::lab;
use crate::maps::levels::{Clamp, Masked, Round};
use crate::maps::unmix::{self, NonNegative};
use crate::math::linalg::{self, Mat3, Vec3};
use crate::pixels::{Pipeline, Values};
use crate::simd::Precision;
use crate::{Result, Vectors};

/// How a tool gets density from a decoded sample: `-ln(x * gain + offset)`, within limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convention {
    /// From a sample to a share of white.
    pub gain: f64,
    /// What the tool adds to that share, to keep black from the logarithm.
    pub offset: f64,
    /// The least share of white; positive.
    pub floor: f64,
    /// The least density.
    pub least_density: f64,
}

impl Convention {
    /// The pass from an image to `map` of its density.
    pub fn density(&self, map: &Affine) -> Pipeline {
        let brightest = ((-self.least_density).exp() as f32).min(f32::MAX);
        let share = rescale([self.gain; 3], [self.offset; 3], brightest);
        let log = Log { floor: [self.floor as f32; 3] };
        let (_, map) = density::to_density([1.0; 3], map);
        // Exact even for 8-bit output, so that truncation falls on the same side.
        share.then(log).then(map).at_precision(Precision::Float)
    }

    /// The pass from an image to its density times `matrix`, with negative results set to zero.
    pub fn project(&self, matrix: &Mat3) -> Pipeline {
        self.density(&Affine::linear(*matrix)).then(Clamp::POSITIVE)
    }

    /// The pass from an image to the concentrations of `rows`, which may be of any length: signed
    /// least squares, or with a `sparsity` the non-negative lasso.
    pub fn unmix(&self, rows: &[Vec3], sparsity: Option<f64>) -> Result<Pipeline> {
        let vectors = Vectors::new(rows)?;
        let per_unit = std::array::from_fn(|s| rows.get(s).map_or(0.0, |&r| 1.0 / linalg::norm(r)));
        let of_units =
            unmix::unconstrained(&vectors, linalg::scale(per_unit, sparsity.unwrap_or(0.0)));
        let of_rows = Affine::linear(linalg::diagonal(per_unit));
        Ok(match sparsity {
            None => self.density(&of_units.then(&of_rows)),
            Some(_) => self.density(&of_units).then(NonNegative::new(&vectors)).then(of_rows),
        })
    }
}

/// The pass from concentrations of `rows` to truncated 8-bit levels.
pub fn draw_bytes(rows: &Mat3, white: f64) -> Pipeline {
    let (exponents, power) = density::from_density(&Affine::linear(*rows), [white; 3]);
    unbounded().then(exponents).then(power).then(Round::down(255.0)).at_precision(Precision::Float)
}

/// The pass from concentrations of `rows` to floats in `0..=white`.
pub fn draw_floats(rows: &Mat3, white: f64) -> Pipeline {
    let (exponents, power) = density::from_density(&Affine::linear(*rows), [1.0; 3]);
    unbounded().then(exponents).then(power).chain(&rescale([white; 3], [0.0; 3], white as f32))
}

/// The pass that changes two concentrations, but spares pixels whose third channel is positive.
pub fn jitter(gain: [f32; 2], offset: [f32; 2]) -> Pipeline {
    unbounded().then(Masked { gain, offset })
}

/// The pass from samples, of which `gain` makes fractions of full scale, to their CIELAB.
pub fn to_lab(gain: f64) -> Pipeline {
    fractions(gain).chain(&lab::of_image())
}

/// The pass that maps the CIELAB of such samples by `map`, to truncated 8-bit levels.
pub fn recolor_lab(gain: f64, map: &Affine) -> Pipeline {
    fractions(gain).chain(&lab::recolor(map)).then(Round::down(255.0))
}

/// The pass from values to `map` of them.
pub fn affine(map: &Affine) -> Pipeline {
    unbounded().then(*map)
}

/// The pass from levels in 0..255 to a truncated 8-bit image.
pub fn truncate_levels() -> Pipeline {
    unbounded().then(Round { step: 1.0 / 255.0, ..Round::down(1.0) })
}

/// Copies the pixels that `mask` marks; `from` and `to` hold as many pixels, of any size.
pub fn copy_where(from: &[u8], mask: &[bool], to: &mut [u8]) {
    let size = from.len() / mask.len().max(1);
    let mut start = 0;
    for run in mask.chunk_by(PartialEq::eq) {
        let bytes = start..start + run.len() * size;
        start = bytes.end;
        if run[0] {
            to[bytes.clone()].copy_from_slice(&from[bytes]);
        }
    }
}

fn fractions(gain: f64) -> Pipeline {
    rescale([gain; 3], [0.0; 3], 1.0)
}

/// The pass from values to `x * gain + offset`, within `0..=high`.
pub(super) fn rescale(gain: Vec3, offset: Vec3, high: f32) -> Pipeline {
    unbounded().then(Affine::per_channel(gain, offset)).then(Clamp { low: 0.0, high })
}

pub(super) fn unbounded() -> Pipeline {
    Pipeline::new(Values::Unbounded, Values::Unbounded)
}
