//! From a sample of tissue to a profile.

use super::summary::SURVEY_WORK;
use super::{Densities, Mask, Options, Plane, Summary, Tissue, anchors, dyes, nmf, order};
use crate::linalg::{self, Vec3};
use crate::pixels::Image;
use crate::simd::each;
use crate::{Profile, Result, Vectors, parallel};

/// Stains are named and found missing on a factorization with this sparsity, whatever the method,
/// so that all methods agree on them.
const JUDGING_SPARSITY: f64 = 0.1;
/// Stain vectors closer than this many degrees unmix only noise.
const LEAST_ANGLE: f64 = 1.0;

/// A way of placing the stain vectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Robust extremes of the angle in the principal plane; for two stains.
    Macenko {
        /// The percentile of the angle that is the upper extreme, such as 99.
        percentile: f64,
    },
    /// Sparse non-negative matrix factorization.
    Vahadane {
        /// The weight of the concentrations' sum in the objective.
        sparsity: f64,
    },
}

/// A profile, and how far to trust it.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// The stains, in the reference's order.
    pub profile: Profile,
    /// The stains whose vectors the tissue does not determine: missing ones, and never pure ones.
    pub held: [bool; 3],
    /// Which of [`Options::references`] names them.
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
    parallel::map(0..images.len(), images.len() * 2 * SURVEY_WORK, |i| {
        fit(&Summary::of_image(images[i], masks[i], options, 0)?.tissue(options), options, method)
    })
}

/// Finds, names and orders the stains of `tissue`. Those it does not show keep the reference's
/// vectors.
pub fn fit(tissue: &Tissue, options: &Options, method: Method) -> Result<Estimate> {
    let (densities, first) = (&tissue.densities, options.references[0]);
    if tissue.is_blank() {
        return Ok(describe(tissue, first, [true; 3], 0));
    }
    let blind = match first.count() {
        2 => nmf::solve(densities, JUDGING_SPARSITY)?,
        _ => nmf::refine(densities, first, JUDGING_SPARSITY, [false; 3])?,
    };
    let choice = dyes::choose(&options.references, &blind, densities);
    let reference = &options.references[choice];

    // The stains whose vectors the tissue does not determine.
    let mut held = [false; 3];
    let mut vectors = complete(&dyes::arrange(&blind, reference, densities), reference, held);
    while let Some(stain) = dyes::least_evident(&vectors, reference, held, densities) {
        held[stain] = true;
        let start = complete(vectors.rows(), reference, held);
        vectors = nmf::refine(densities, start, JUDGING_SPARSITY, held)?;
    }

    let rows = place(densities, &vectors, reference, held, method)?;
    let missing = each!(s => held[s] && !dyes::is_ample(s, &vectors, reference, densities));
    let distinct = |vectors: &Vectors| are_distinct(vectors, reference, held);
    if let Some(vectors) = Vectors::new(&rows).ok().filter(distinct) {
        return Ok(Estimate { held, ..describe(tissue, vectors, missing, choice) });
    }
    // Stains that cannot be told apart are one stain: that which they look like most.
    let distance = |s: usize| linalg::angle(rows[s], reference.rows()[s]);
    let present = (0..rows.len()).filter(|&s| !held[s]);
    let shown = present.min_by(|&s, &t| distance(s).total_cmp(&distance(t)));
    Ok(describe(tissue, *reference, each!(s => Some(s) != shown), choice))
}

/// Whether unmixing would give more than noise. A `held` vector needs more room, since the image
/// has had no say in it.
fn are_distinct(vectors: &Vectors, reference: &Vectors, held: [bool; 3]) -> bool {
    angles(vectors).zip(angles(reference)).all(|(((s, t), angle), (_, usual))| {
        angle >= if held[s] || held[t] { usual / 4.0 } else { LEAST_ANGLE }
    })
}

/// The vectors by `method`, in the order of the `judged` ones.
fn place(
    densities: &Densities,
    judged: &Vectors,
    reference: &Vectors,
    held: [bool; 3],
    method: Method,
) -> Result<Vec<Vec3>> {
    let mut rows = judged.rows().to_vec();
    let present: Vec<usize> = (0..rows.len()).filter(|&s| !held[s]).collect();
    match (method, present.as_slice()) {
        (_, &[only]) if rows.len() > 1 => {
            rows[only] = dyes::purify(only, rows[only], macenko(densities, 99.0), reference);
        }
        (Method::Macenko { percentile }, [_, _]) if rows.len() == 2 => {
            let [a, b] = macenko(densities, percentile);
            let is_in_order = linalg::dot(linalg::sub(a, b), linalg::sub(rows[0], rows[1])) >= 0.0;
            rows = if is_in_order { vec![a, b] } else { vec![b, a] };
        }
        (Method::Vahadane { sparsity }, _) if sparsity.total_cmp(&JUDGING_SPARSITY).is_ne() => {
            rows = nmf::refine(densities, *judged, sparsity, held)?.rows().to_vec();
        }
        _ => {}
    }
    if let (&[a, b], [_, _]) = (rows.as_slice(), present.as_slice()) {
        if let Some(by_hue) = dyes::part_by_hue([a, b], reference, densities) {
            rows = by_hue.to_vec();
        } else if let Some(stain) = dyes::greyed_counterstain([a, b], reference) {
            rows[stain] = dyes::purify(stain, rows[stain], macenko(densities, 99.0), reference);
        }
    }
    Ok(rows)
}

/// `rows` with the reference's vector for each `held` stain, or the whole reference if those
/// are not independent.
fn complete(rows: &[Vec3], reference: &Vectors, held: [bool; 3]) -> Vectors {
    let row = |s: usize| if held[s] { reference.rows()[s] } else { rows[s] };
    Vectors::new(&(0..rows.len()).map(row).collect::<Vec<_>>()).unwrap_or(*reference)
}

/// The directions at the `percentile` and `100 - percentile` of the angle.
fn macenko(densities: &Densities, percentile: f64) -> [Vec3; 2] {
    let plane = Plane::of(densities, false);
    let (angles, last) = (plane.angles(densities), (densities.len() - 1) as f64);
    [percentile, 100.0 - percentile].map(|q| {
        let direction = plane.direction(angles.at(q / 100.0 * last));
        linalg::unit(nmf::positive(direction)).unwrap_or(direction)
    })
}

/// Measures `tissue` in terms of `vectors`.
pub fn describe(
    tissue: &Tissue,
    vectors: Vectors,
    missing: [bool; 3],
    reference: usize,
) -> Estimate {
    let missing = each!(s => s < vectors.count() && (missing[s] || tissue.is_blank()));
    let mut profile = Profile { missing, bits: tissue.bits, ..Profile::new(vectors, tissue.white) };
    let mut residual = 0.0;
    if !tissue.is_blank() {
        profile.strength = Some(strength(&tissue.densities, &vectors));
        profile.anchors = anchors::measure(&tissue.densities, tissue.white);
        residual = unexplained_share(&tissue.densities, &vectors);
    }
    let diagnostics = Diagnostics {
        tissue_pixels: tissue.pixels,
        tissue_fraction: tissue.pixels / tissue.area.max(1.0),
        angle: angles(&vectors).map(|(_, angle)| angle).reduce(f64::min).unwrap_or(90.0),
        residual,
        white_is_measured: tissue.white_is_measured,
    };
    Estimate { profile, held: missing, reference, diagnostics }
}

/// The 99th percentile of each stain's least-squares concentration, and at least zero.
fn strength(densities: &Densities, vectors: &Vectors) -> Vec3 {
    let unmixing = linalg::transpose(&vectors.pseudo_inverse());
    let of_stain = |s: usize| order::percentile(&densities.project(unmixing[s]), 99.0).max(0.0);
    each!(s => if s < vectors.count() { of_stain(s) } else { 0.0 })
}

fn unexplained_share(densities: &Densities, vectors: &Vectors) -> f64 {
    let (_, products) = densities.moments();
    let projection = linalg::product(&vectors.pseudo_inverse(), vectors.matrix());
    let total: f64 = (0..3).map(|c| products[c][c]).sum();
    let explained: f64 = (0..3).map(|c| linalg::dot(projection[c], products[c])).sum();
    (1.0 - explained / total).max(0.0).sqrt()
}

/// The angle between each pair of stains.
fn angles(vectors: &Vectors) -> impl Iterator<Item = ((usize, usize), f64)> {
    let rows = vectors.rows();
    (0..rows.len())
        .flat_map(move |s| (0..s).map(move |t| ((s, t), linalg::angle(rows[s], rows[t]))))
}
