//! The hues that some dyes can make together, on any scanner.

use crate::estimate::cloud::hue;
use crate::math::linalg::{self, Vec3};
use crate::simd::{Simd, SimdBase, SimdFloat, splat};

/// The common dyes, each by the most different ways in which it is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dye {
    Hematoxylin,
    Eosin,
    Dab,
}

/// A vector within so many degrees of a dye's is that dye.
const SAME_DYE: f64 = 12.0;
/// Any other vector's hue may be off by this much.
const OTHER_SLACK: f64 = 0.1;
/// A hue this far outside a gamut is half explained by it.
const TOLERANCE: f32 = 0.08;

impl Dye {
    /// Its published vector first.
    pub const fn looks(self) -> &'static [Vec3] {
        match self {
            // Violet, and azure once it is blued.
            Self::Hematoxylin => &[[0.650, 0.704, 0.286], [0.83, 0.51, 0.20]],
            // Magenta, red, and the dull salmon of old sections.
            Self::Eosin => &[[0.07, 0.99, 0.11], [0.05, 0.85, 0.52], [0.33, 0.74, 0.58]],
            // Brown, and golden.
            Self::Dab => &[[0.268, 0.570, 0.776], [0.15, 0.50, 0.85]],
        }
    }

    pub fn looks_like(self, vector: Vec3) -> bool {
        self.looks().iter().any(|&look| linalg::angle(look, vector) < SAME_DYE)
    }
}

/// A convex polygon of hues, as half-planes: a unit normal and how far the polygon reaches along it.
#[derive(Clone, Debug, PartialEq)]
pub struct Gamut(Vec<[f32; 3]>);

impl Gamut {
    /// The gamut of stains, each given by its vector and its dye, if that is known.
    pub fn of(stains: &[(Vec3, Option<Dye>)]) -> Self {
        let looks = stains
            .iter()
            .flat_map(|(own, dye)| [own].into_iter().chain(dye.map_or(&[][..], Dye::looks)));
        let corners: Vec<_> = looks.copied().map(hue).collect();
        let reach =
            |[x, y]: [f64; 2]| corners.iter().map(|[u, v]| x * u + y * v).fold(f64::MIN, f64::max);
        // The axes close the ends of a polygon that is only a line or a point.
        let mut normals = vec![[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
        for (a, b) in corners.iter().flat_map(|a| corners.iter().map(move |b| (a, b))) {
            let length = (b[0] - a[0]).hypot(b[1] - a[1]);
            let normal = [(b[1] - a[1]) / length, (a[0] - b[0]) / length];
            let is_edge =
                length > 0.01 && reach(normal) < normal[0] * a[0] + normal[1] * a[1] + 1e-9;
            if is_edge && !normals.contains(&normal) {
                normals.push(normal);
            }
        }
        let slack = if stains.iter().all(|(_, dye)| dye.is_some()) { 0.0 } else { OTHER_SLACK };
        Self(
            normals.iter().map(|&[x, y]| [x, y, reach([x, y]) + slack].map(|v| v as f32)).collect(),
        )
    }

    /// How well each hue is explained, from 1 inside the gamut towards 0. The tail is heavy, so that
    /// the nearest colours still count most where none is inside.
    #[inline(always)]
    pub fn explains<S: Simd>(&self, simd: S, [u, v]: [S::f32s; 2]) -> S::f32s {
        let mut distance = splat(simd, 0.0);
        for &[x, y, reach] in &self.0 {
            distance = distance.max(u.mul_add(x, v.mul_add(y, -reach)));
        }
        splat(simd, TOLERANCE * TOLERANCE) / distance.mul_add(distance, TOLERANCE * TOLERANCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Fallback;

    fn explains(gamut: &Gamut, density: Vec3) -> f32 {
        let simd = Fallback::new();
        gamut.explains(simd, hue(density).map(|part| splat(simd, part as f32)))[0]
    }

    fn gamut_of(dyes: [Dye; 2]) -> Gamut {
        Gamut::of(&dyes.map(|dye| (dye.looks()[0], Some(dye))))
    }

    #[test]
    fn mixtures_are_explained_and_other_dyes_are_not() {
        let he = gamut_of([Dye::Hematoxylin, Dye::Eosin]);
        let hdab = gamut_of([Dye::Hematoxylin, Dye::Dab]);
        let (purple, taupe) = ([0.4, 0.8, 0.35], [0.45, 0.6, 0.55]);
        assert!(explains(&he, purple) > 0.999 && explains(&hdab, purple) < 0.3);
        assert!(explains(&hdab, taupe) > 0.999 && explains(&he, taupe) < 0.6);
    }

    #[test]
    fn a_single_unknown_dye_has_slack_on_every_side() {
        let green = Gamut::of(&[([0.9, 0.3, 0.3], None)]);
        assert!(explains(&green, [0.85, 0.35, 0.3]) > 0.999);
        assert!(explains(&green, [0.3, 0.9, 0.3]) < 0.05);
    }
}
