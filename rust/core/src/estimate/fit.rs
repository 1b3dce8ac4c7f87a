//! From a sample of tissue to a profile.

use super::cloud::Cloud;
use super::solve::{self, Method, Prior};
use super::tones::{Palette, Tones};
use super::{Densities, Mask, Options, SURVEY_WORK, Summary, Tissue, order};
use crate::math::linalg::{self, Vec3};
use crate::pixels::Image;
use crate::profile::Role;
use crate::runtime::parallel;
use crate::simd::each;
use crate::{Profile, Result, Vectors};

/// Stain vectors closer than this many degrees unmix only noise.
const LEAST_ANGLE: f64 = 1.0;

/// A profile, and how far to trust it.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// The stains, in the order of the staining that names them.
    pub profile: Profile,
    /// Which of [`Options::stainings`] that is.
    pub reference: usize,
    /// What the estimate rests on.
    pub diagnostics: Diagnostics,
}

/// What an estimate rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Diagnostics {
    /// About how many pixels are tissue.
    pub tissue_pixels: f64,
    /// Their share of all pixels.
    pub tissue_fraction: f64,
    /// The least angle between two stains, in degrees; 90 for a single one.
    pub angle: f64,
    /// The root mean square of the density that the stains leave, over that of the density.
    pub residual: f64,
    /// The share of the tissue whose hue the staining does not explain.
    pub unexplained: f64,
    /// Whether the white point was measured on glass.
    pub white_is_measured: bool,
}

/// Estimates each image by itself.
pub fn estimate_each(
    images: &[Image<'_>],
    masks: &[Mask<'_>],
    options: &Options,
    method: Method,
) -> Result<Vec<Estimate>> {
    parallel::map(0..images.len(), images.len() * SURVEY_WORK, |i| {
        fit(&Summary::of_image(images[i], masks[i], options, 0)?.tissue(options), options, method)
    })
}

/// Finds, names and orders the stains of `tissue`. Only the default method's vectors depend on the
/// label; any other's are merely put in its order.
pub fn fit(tissue: &Tissue, options: &Options, method: Method) -> Result<Estimate> {
    let stainings = &options.stainings;
    if tissue.is_blank() {
        let first = &stainings.all()[0];
        let vectors = if let Method::Given(vectors) = method { vectors } else { first.vectors };
        let profile = Profile { missing: [true; 3], ..bare_profile(tissue, vectors, first.roles) };
        return Ok(Estimate { diagnostics: diagnostics(tissue, &vectors), profile, reference: 0 });
    }
    let cloud = Cloud::of(tissue);
    let plainness = stainings.plainness(&cloud);
    let colors = Palette::of(&cloud, &cloud.without_blood(&plainness));
    let (label, explained) = stainings.label(&cloud, &colors, &plainness);
    let staining = &stainings.all()[label.choice];
    let (known, roles) = (staining.vectors, staining.roles);

    let stained = (method != Method::Default).then(|| tissue.stained());
    let densities = stained.as_ref().unwrap_or(&tissue.densities);
    let rows = match method {
        Method::Default => {
            let trust = 1.0 - label.evidence.unknown;
            solve::default(
                &cloud,
                &cloud.without_blood(&explained),
                &Prior { vectors: known, roles, presence: label.presence, trust },
            )?
        }
        Method::Macenko { percentile } => solve::macenko(densities, percentile).to_vec(),
        Method::Vahadane { sparsity } => {
            solve::vahadane(densities, sparsity, known)?.rows().to_vec()
        }
        Method::Given(vectors) => vectors.rows().to_vec(),
    };
    let found = Vectors::new(&rows).ok().filter(|found| least_angle(found) >= LEAST_ANGLE);
    let vectors = match found {
        Some(found) if method == Method::Default => found,
        Some(found) => in_order_of(&known, &found),
        None => known,
    };

    let (count, presence) = (known.count(), label.presence);
    let surest = (0..count).rev().max_by(|&s, &t| presence[s].total_cmp(&presence[t]));
    let profile = Profile {
        // Stains that cannot be told apart are one stain.
        missing: each!(s => Some(s) != surest && (presence[s] < 0.5 || found.is_none()) && s < count),
        strength: Some(strength(densities, &vectors)),
        tones: Some(Tones {
            colors,
            density: tissue.mean_density,
            error: 0.0,
            evidence: label.evidence,
        }),
        ..bare_profile(tissue, vectors, roles)
    };
    let diagnostics = Diagnostics {
        residual: residual(densities, &vectors),
        unexplained: label.unexplained,
        ..diagnostics(tissue, &vectors)
    };
    Ok(Estimate { profile, reference: label.choice, diagnostics })
}

/// Describes `tissue` by `vectors` that already stand for the stains of the first staining.
pub fn describe(tissue: &Tissue, options: &Options, vectors: Vectors) -> Result<Estimate> {
    let Estimate { profile, diagnostics, .. } = fit(tissue, options, Method::Given(vectors))?;
    let profile = Profile {
        vectors,
        roles: options.stainings.all()[0].roles,
        missing: [tissue.is_blank(); 3],
        strength: profile.strength.map(|_| strength(&tissue.stained(), &vectors)),
        ..profile
    };
    Ok(Estimate { profile, reference: 0, diagnostics })
}

fn bare_profile(tissue: &Tissue, vectors: Vectors, roles: [Role; 3]) -> Profile {
    Profile { roles, bits: tissue.bits, ..Profile::new(vectors, tissue.white) }
}

fn diagnostics(tissue: &Tissue, vectors: &Vectors) -> Diagnostics {
    Diagnostics {
        tissue_pixels: tissue.pixels,
        tissue_fraction: tissue.pixels / tissue.area.max(1.0),
        angle: least_angle(vectors),
        residual: 0.0,
        unexplained: 0.0,
        white_is_measured: tissue.white_is_measured,
    }
}

fn in_order_of(known: &Vectors, found: &Vectors) -> Vectors {
    let rows: Vec<_> = known.pair_with(found).iter().flatten().map(|&s| found.rows()[s]).collect();
    Vectors::new(&rows).unwrap_or(*found)
}

/// The 99th percentile of each stain's least-squares concentration, and at least zero.
fn strength(densities: &Densities, vectors: &Vectors) -> Vec3 {
    let unmixing = linalg::transpose(&vectors.pseudo_inverse());
    let of_stain = |s: usize| order::percentile(&densities.project(unmixing[s]), 99.0).max(0.0);
    each!(s => if s < vectors.count() { of_stain(s) } else { 0.0 })
}

fn residual(densities: &Densities, vectors: &Vectors) -> f64 {
    let (_, products) = densities.moments();
    let projection = linalg::product(&vectors.pseudo_inverse(), vectors.matrix());
    let total: f64 = (0..3).map(|c| products[c][c]).sum();
    let explained: f64 = (0..3).map(|c| linalg::dot(projection[c], products[c])).sum();
    (1.0 - explained / total).max(0.0).sqrt()
}

fn least_angle(vectors: &Vectors) -> f64 {
    let rows = vectors.rows();
    let pairs = (0..rows.len()).flat_map(|s| (0..s).map(move |t| linalg::angle(rows[s], rows[t])));
    pairs.reduce(f64::min).unwrap_or(90.0)
}
