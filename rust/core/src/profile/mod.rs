//! The small description of a staining that estimators produce and pixel passes consume.

mod vectors;

use crate::estimate::Tones;
use crate::math::linalg::Vec3;
use crate::pixels::bits;
pub use vectors::Vectors;

/// What a stain is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It shows nuclei.
    Nuclear,
    /// It shows the rest of the tissue.
    Counterstain,
    /// Its amount is what users measure.
    Chromogen,
}

/// How much of a profile was estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every stain is usable.
    Ok,
    /// A stain was too weak to measure.
    MissingStain,
    /// No expected staining explains the tissue.
    UnknownStaining,
    /// There was no tissue, and all vectors are the reference's.
    Blank,
}

/// Stain vectors, the white point they are relative to, and what an estimate saw.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// One unit row of density for each stain.
    pub vectors: Vectors,
    /// The colour of bare glass, as fractions of full scale.
    pub white: Vec3,
    /// The bits of the 16-bit samples that the white point belongs to, if that is known.
    pub bits: Option<u8>,
    /// Each stain's 99th percentile over tissue; `None` unless estimated.
    pub strength: Option<Vec3>,
    /// The stains that were too weak to measure; all of them in a blank image.
    pub missing: [bool; 3],
    /// What each stain is for.
    pub roles: [Role; 3],
    /// The tissue's typical colours; `None` unless estimated.
    pub tones: Option<Tones>,
}

impl Profile {
    /// A profile of counterstains that is given, not estimated.
    pub fn new(vectors: Vectors, white: Vec3) -> Self {
        Self {
            vectors,
            white,
            bits: bits::of_white(white),
            strength: None,
            missing: [false; 3],
            roles: [Role::Counterstain; 3],
            tones: None,
        }
    }

    /// This profile with its white point on the scale of other data.
    pub fn at_bits(&self, bits: Option<u8>) -> Self {
        Self { white: bits::white_at(self.white, bits), bits, ..self.clone() }
    }

    /// Whether a stain is a chromogen.
    pub fn is_chromogen(&self, stain: usize) -> bool {
        stain < self.vectors.count() && self.roles[stain] == Role::Chromogen
    }

    /// How much of the profile was estimated.
    pub fn status(&self) -> Status {
        let stains = &self.missing[..self.vectors.count()];
        match stains.iter().filter(|&&missing| missing).count() {
            count if count == stains.len() => Status::Blank,
            _ if self.tones.is_some_and(|tones| tones.evidence.unknown > 0.5) => {
                Status::UnknownStaining
            }
            0 => Status::Ok,
            _ => Status::MissingStain,
        }
    }
}
