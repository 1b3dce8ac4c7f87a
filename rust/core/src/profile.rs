//! The small description of a staining that estimators produce and pixel passes consume.

use crate::linalg::Vec3;
use crate::{Vectors, bits};

/// A stain is a chromogen if its name, in lower case, holds one of these.
const CHROMOGEN_NAMES: [&str; 6] =
    ["dab", "diaminobenzidine", "aec", "fast red", "fast_red", "chromogen"];

/// Whether a stain is brown or brick red: it absorbs blue about as much as green, or more.
pub(crate) fn is_brown([red, green, blue]: Vec3) -> bool {
    blue > red && blue > 0.95 * green
}

/// How much of a profile was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every stain is usable.
    Ok,
    /// A stain was too weak to measure, and keeps the reference's vector.
    MissingStain,
    /// There was no tissue, and all vectors are the reference's.
    Blank,
}

/// Stain vectors, the white point they are measured against, and what an estimate saw.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// One unit row of density for each stain.
    pub vectors: Vectors,
    /// The colour of bare glass, as fractions of full scale.
    pub white: Vec3,
    /// The bits of the 16-bit samples that the white point belongs to, if that is known.
    pub bits: Option<u8>,
    /// Each stain's 99th percentile over tissue; `None` unless measured.
    pub strength: Option<Vec3>,
    /// The stains that were too weak to measure; all of them in a blank image.
    pub missing: [bool; 3],
    /// The stains whose strength is what users measure: brown ones, and those [`named`](Self::named) so.
    pub chromogens: [bool; 3],
    /// Typical densities of the tissue's parts, for normalizers; empty unless measured.
    pub anchors: Vec<Vec3>,
}

impl Profile {
    /// A profile that is given, not measured.
    pub fn new(vectors: Vectors, white: Vec3) -> Self {
        let chromogens = vectors.matrix().map(is_brown);
        Self {
            vectors,
            white,
            bits: bits::of_white(white),
            strength: None,
            missing: [false; 3],
            chromogens,
            anchors: Vec::new(),
        }
    }

    /// This profile, in which the stains with the `names` of chromogens count as such.
    pub fn named(mut self, names: &[impl AsRef<str>]) -> Self {
        for (is_chromogen, name) in self.chromogens.iter_mut().zip(names) {
            let name = name.as_ref().to_ascii_lowercase();
            *is_chromogen |= CHROMOGEN_NAMES.iter().any(|word| name.contains(word));
        }
        self
    }

    /// This profile with its white point on the scale of other data.
    pub fn at_bits(&self, bits: Option<u8>) -> Self {
        Self { white: bits::white_at(self.white, bits), bits, ..self.clone() }
    }

    /// Whether a stain that is there can only be told from the others by its vector.
    pub(crate) fn needs_unmixing(&self) -> bool {
        self.chromogens.contains(&true) || self.missing[1..].contains(&true)
    }

    /// How much of the profile was measured.
    pub fn status(&self) -> Status {
        let stains = &self.missing[..self.vectors.count()];
        match stains.iter().filter(|&&missing| missing).count() {
            0 => Status::Ok,
            count if count < stains.len() => Status::MissingStain,
            _ => Status::Blank,
        }
    }
}
