//! The range of floats at either end of a pipeline.

use serde::{Deserialize, Serialize};

use super::Block;
use super::codec::clip;
use crate::simd::vectorized;
use crate::{Error, Result};

/// What the floats at one end of a pipeline mean. Integers are always fractions of full scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// Light, clipped to 0..1. Input beyond -0.5..1.5 is refused as being on another scale.
    Intensity,
    /// Anything finite, such as densities and concentrations.
    Unbounded,
}

impl Values {
    /// Refuses floats out of range, and clips intensities.
    pub(super) fn admit(self, block: &mut Block, channels: usize) -> Result<()> {
        // Nearly all intensities need neither.
        let mut planes = block.planes[..channels].iter().map(|plane| &plane[..block.len]);
        if self == Self::Intensity && planes.all(are_fractions) {
            return Ok(());
        }
        let (low, high) = match self {
            Self::Intensity => (-0.5, 1.5),
            Self::Unbounded => (-1e30, 1e30),
        };
        let fits = |value: f32| (low..=high).contains(&value);
        for plane in &block.planes[..channels] {
            let plane = &plane[..block.len];
            if !vectorized!(_simd => all(plane, fits)) {
                let misfit = plane.iter().find(|&&value| !fits(value));
                return Err(self.refusal(*misfit.expect("one value does not fit")));
            }
        }
        if self == Self::Intensity {
            clip_planes(block, channels);
        }
        Ok(())
    }

    fn refusal(self, value: f32) -> Error {
        Error::Image(match self {
            Self::Intensity if value.is_finite() => format!(
                "a float image must be in 0..1, but this one holds {value}; divide by its full \
                 scale (such as 255), and call stainrs before standardizing it"
            ),
            _ => format!("the input holds {value}; replace such values, as numpy.nan_to_num does"),
        })
    }
}

/// Whether all `values` are in 0..1. The bits of any other float are more than those of 1.
fn are_fractions(values: &[f32]) -> bool {
    vectorized!(_simd => values.iter().fold(0, |most, x| x.to_bits().max(most))) <= 1f32.to_bits()
}

/// Unlike `Iterator::all` this never stops early, so it vectorises.
#[inline(always)]
fn all(values: &[f32], test: impl Fn(f32) -> bool) -> bool {
    let mut result = true;
    for &value in values {
        result &= test(value);
    }
    result
}

/// Clips the first `count` planes to 0..1.
pub(super) fn clip_planes(block: &mut Block, count: usize) {
    let len = block.padded_len();
    vectorized!(_simd => {
        for plane in &mut block.planes[..count] {
            for value in &mut plane[..len] {
                *value = clip(*value);
            }
        }
    });
}
