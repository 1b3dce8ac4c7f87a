//! Colour maps are made for data that use their whole range, and then put on an image's depth.

use crate::maps::affine::Affine;
use crate::maps::levels::Clamp;
use crate::math::linalg::{self, Vec3};
use crate::pixels::bits;
use crate::pixels::{Operation, Pipeline, Values};

/// `white` as a share of the range that its data use.
pub fn stretched(white: Vec3) -> Vec3 {
    bits::white_at(white, None)
}

impl Pipeline {
    /// This finished pipeline, for intensities that use only this share of their type's range.
    pub fn at_full_scale(&self, scale: f64) -> Self {
        let (input, output) = self.ends();
        if scale >= 1.0 || (self.is_copy() && input == output) {
            return self.clone();
        }
        let gain = |factor| Affine::linear(linalg::diagonal([factor; 3]));
        let mut pass = Self::new(input, output);
        if input == Values::Intensity {
            pass = pass.then(gain(scale.recip())).then(Clamp::UNIT);
        }
        for mut operation in self.operations().iter().cloned() {
            if let Operation::KeepBlack(padding) = &mut operation {
                padding.level *= scale as f32;
            }
            pass = pass.then(operation);
        }
        if output == Values::Intensity {
            pass = pass.then(Clamp::UNIT).then(gain(scale));
        }
        self.precision().into_iter().fold(pass, Self::at_precision)
    }
}
