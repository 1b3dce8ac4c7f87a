//! The numbers of a stain profile.

use pyo3::prelude::*;
use stainrs_core::estimate::{EXTREMES, Evidence, Palette, Tones};
use stainrs_core::math::linalg::Vec3;
use stainrs_core::pixels::bits;
use stainrs_core::profile::{Role, Status, Vectors};

use crate::call::{ProfileError, raise};

/// The numbers of a `StainProfile`, in the form that the core uses.
#[pyclass(frozen, module = "stainrs._core")]
pub struct Profile(pub stainrs_core::Profile);

/// One value for each stain, padded to three.
fn padded<T: Copy + Default>(values: &[T]) -> [T; 3] {
    std::array::from_fn(|stain| values.get(stain).copied().unwrap_or_default())
}

const ROLES: [(&str, Role); 3] = [
    ("nuclear", Role::Nuclear),
    ("counterstain", Role::Counterstain),
    ("chromogen", Role::Chromogen),
];

/// The colours of [`Tones`] as rows, their mean density and error, and their evidence.
type PlainTones = ([Vec3; 4], [Vec3; EXTREMES], [f64; 2], [f64; 4]);

#[pymethods]
impl Profile {
    #[new]
    #[pyo3(signature = (vectors, white, roles=vec![], strength=None, missing=vec![], bits=None))]
    fn new(
        vectors: Vec<Vec3>,
        white: Vec3,
        roles: Vec<String>,
        strength: Option<Vec<f64>>,
        missing: Vec<bool>,
        bits: Option<u8>,
    ) -> PyResult<Self> {
        let mut profile = stainrs_core::Profile {
            strength: strength.as_deref().map(padded),
            missing: padded(&missing),
            bits: bits::of_white(white).or(bits),
            ..stainrs_core::Profile::new(Vectors::new(&vectors).map_err(raise)?, white)
        };
        for (role, name) in profile.roles.iter_mut().zip(roles) {
            let known = ROLES.iter().find(|known| known.0 == name);
            *role =
                known.ok_or_else(|| ProfileError::new_err(format!("there is no role {name:?}")))?.1;
        }
        Ok(Self(profile))
    }

    #[expect(clippy::large_types_passed_by_value, reason = "pyo3 extracts arguments by value")]
    fn with_tones(&self, tones: PlainTones) -> Self {
        let (
            [light, dark, darkest, blue],
            extremes,
            [density, error],
            [nuclei, counterstain, chromogen, unknown],
        ) = tones;
        let colors = Palette { light, dark, darkest, blue, extremes };
        let tones = Some(Tones {
            colors,
            density,
            error,
            evidence: Evidence { nuclei, counterstain, chromogen, unknown },
        });
        Self(stainrs_core::Profile { tones, ..self.0.clone() })
    }

    fn with_anchors(&self, anchors: [Vec3; 3]) -> Self {
        Self(stainrs_core::Profile {
            tones: Some(Tones::from_anchors(anchors, &self.0)),
            ..self.0.clone()
        })
    }

    fn at_bits(&self, bits: Option<u8>) -> Self {
        Self(self.0.at_bits(bits))
    }

    #[getter]
    fn bits(&self) -> Option<u8> {
        self.0.bits
    }

    #[getter]
    fn roles(&self) -> Vec<&'static str> {
        let name = |role: &Role| ROLES.iter().find(|known| known.1 == *role).map(|known| known.0);
        self.0.roles[..self.n_stains()].iter().filter_map(name).collect()
    }

    #[getter]
    fn n_stains(&self) -> usize {
        self.0.vectors.count()
    }

    #[getter]
    fn vectors(&self) -> Vec<Vec3> {
        self.0.vectors.rows().to_vec()
    }

    #[getter]
    fn white(&self) -> Vec3 {
        self.0.white
    }

    #[getter]
    fn strength(&self) -> Option<Vec<f64>> {
        self.0.strength.map(|strength| strength[..self.n_stains()].to_vec())
    }

    #[getter]
    fn missing(&self) -> Vec<bool> {
        self.0.missing[..self.n_stains()].to_vec()
    }

    #[getter]
    fn tones(&self) -> Option<PlainTones> {
        let Tones { colors, density, error, evidence } = self.0.tones?;
        let Palette { light, dark, darkest, blue, extremes } = colors;
        let Evidence { nuclei, counterstain, chromogen, unknown } = evidence;
        Some((
            [light, dark, darkest, blue],
            extremes,
            [density, error],
            [nuclei, counterstain, chromogen, unknown],
        ))
    }

    #[getter]
    fn status(&self) -> &'static str {
        match self.0.status() {
            Status::Ok => "ok",
            Status::MissingStain => "missing_stain",
            Status::UnknownStaining => "unknown_staining",
            Status::Blank => "blank",
        }
    }
}
