//! Which known staining explains a sample, and which of its stains are there.

mod evidence;
mod gamut;

pub use evidence::Evidence;
pub(super) use gamut::Dye;
use gamut::Gamut;

use super::cloud::Cloud;
use super::lanes::{Column, columns, load, ramp, sums};
use super::tones::Palette;
use crate::math::linalg::Vec3;
use crate::profile::Role;
use crate::simd::{SimdFloat, vectorized};
use crate::{Error, Result, Vectors};

/// A later candidate must explain this much more of the tissue than an earlier one.
const PRECEDENCE: f64 = 0.02;
/// A stain without a trace counts against a staining as this much unexplained tissue does.
const COST_OF_ABSENCE: f64 = 0.1;
/// A candidate is ruled out once another explains this much more.
const OUTDONE: f64 = 0.08;
/// Between these shares of unexplained tissue, a staining turns from known to unknown.
const UNKNOWN: (f64, f64) = (0.4, 0.7);

/// One set of stains that an image may have.
#[derive(Clone, Debug, PartialEq)]
pub struct Staining {
    pub vectors: Vectors,
    pub roles: [Role; 3],
    /// The common dye that each stain is, if any.
    dyes: [Option<Dye>; 3],
    gamut: Gamut,
}

/// The candidates of an estimate, likeliest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Stainings {
    candidates: Vec<Staining>,
    /// The colours of plain tissue under any of them. Chromogens, pigment and blood lie outside.
    tissue: Gamut,
}

/// What a sample was found to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Label {
    /// The index of the best candidate.
    pub choice: usize,
    /// The share of the tissue that it does not explain.
    pub unexplained: f64,
    /// From 0 to 1, how sure it is that each of its stains is there.
    pub presence: Vec3,
    pub evidence: Evidence,
}

impl Staining {
    fn new(vectors: Vectors, roles: [Role; 3]) -> Self {
        let dyes = std::array::from_fn(|stain| {
            let dye = match roles[stain] {
                Role::Nuclear => Dye::Hematoxylin,
                Role::Counterstain => Dye::Eosin,
                Role::Chromogen => Dye::Dab,
            };
            vectors.rows().get(stain).is_some_and(|&vector| dye.looks_like(vector)).then_some(dye)
        });
        let stains: Vec<_> = vectors.rows().iter().copied().zip(dyes).collect();
        Self { vectors, roles, dyes, gamut: Gamut::of(&stains) }
    }

    fn has(&self, dye: Dye) -> bool {
        self.dyes.contains(&Some(dye))
    }
}

impl Stainings {
    /// The candidates with these vectors and roles. There must be some, all of one size.
    pub fn new(candidates: &[(Vectors, [Role; 3])]) -> Result<Self> {
        let count = candidates.first().map(|(vectors, _)| vectors.count());
        if count.is_none() || candidates.iter().any(|(vectors, _)| Some(vectors.count()) != count) {
            return Err(Error::Option("an estimate needs references of one size".into()));
        }
        let candidates: Vec<_> =
            candidates.iter().map(|&(vectors, roles)| Staining::new(vectors, roles)).collect();
        let first = &candidates[0];
        let plain: Vec<_> = first.vectors.rows().iter().copied().zip(first.dyes).collect();
        let he = [Dye::Hematoxylin, Dye::Eosin].map(|dye| (dye.looks()[0], Some(dye)));
        let is_common = plain.iter().all(|(_, dye)| dye.is_some());
        Ok(Self { tissue: Gamut::of(if is_common { &he } else { &plain }), candidates })
    }

    /// The candidates, of which there is at least one.
    pub fn all(&self) -> &[Staining] {
        &self.candidates
    }

    /// How far each pixel of `cloud` has a colour of plain tissue, from 0 to 1.
    pub(super) fn plainness(&self, cloud: &Cloud<'_>) -> Column {
        explained(&self.tissue, cloud)
    }

    /// Labels `cloud`, given its `colors` and `plainness`. Also returns how well the chosen staining
    /// explains each pixel.
    pub(super) fn label(
        &self,
        cloud: &Cloud<'_>,
        colors: &Palette,
        plainness: &[f32],
    ) -> (Label, Column) {
        let mut fits: Vec<_> = (self.candidates.iter().enumerate())
            .map(|(choice, staining)| {
                let explained = explained(&staining.gamut, cloud);
                let unexplained = 1.0 - mean(cloud, &explained);
                let [presence, traces] = evidence::presence(staining, cloud, colors, plainness);
                let absent: f64 = traces[..staining.vectors.count()].iter().map(|p| 1.0 - p).sum();
                let cost = unexplained + COST_OF_ABSENCE * absent + PRECEDENCE * choice as f64;
                (cost, choice, unexplained, presence, explained)
            })
            .collect();
        let presences: Vec<_> = fits.iter().map(|fit| fit.3).collect();
        let unexplained_by_first = fits[0].2;
        fits.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (_, choice, unexplained, presence, explained) = fits.swap_remove(0);
        let unknown = ramp(unexplained, UNKNOWN.0, UNKNOWN.1);
        let mut evidence = Evidence::of(&self.candidates, &presences, colors, unknown);
        // The darkest DAB can look pink, but then the first candidate explains the rest less well.
        evidence.counterstain *= ramp(unexplained_by_first - unexplained, OUTDONE, 0.0);
        (Label { choice, unexplained, presence, evidence }, explained)
    }
}

/// How well `gamut` explains each pixel of `cloud`, from 0 to 1.
fn explained(gamut: &Gamut, cloud: &Cloud<'_>) -> Column {
    let [column] = vectorized!(simd => {
        columns!(simd, cloud.len(), at => [gamut.explains(simd, cloud.hue(simd, at))])
    });
    column
}

/// The mean of `values` over the tissue. Dense pixels count more, as their hue is surer.
fn mean(cloud: &Cloud<'_>, values: &[f32]) -> f64 {
    let [total, sum] = vectorized!(simd => sums!(simd, cloud.len(), at => {
        let weight = load(simd, &cloud.weights, at) * load(simd, &cloud.levels, at).sqrt();
        [weight, weight * load(simd, values, at)]
    }));
    sum / total.max(1e-9)
}
