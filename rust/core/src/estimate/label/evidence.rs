//! How sure it is that a stain is there. Weights from 0 to 1 take the place of verdicts.

use super::{Dye, Staining};
use crate::estimate::cloud::{Cloud, hue};
use crate::estimate::lanes::{dot, load, ramp, ramps, sums};
use crate::estimate::tones::Palette;
use crate::math::linalg::{self, Mat3, Vec3};
use crate::profile::Role;
use crate::simd::{Simd, SimdBase, each, splat, vectorized};

/// A pixel shows a stain if that makes up this share of it, and reaches this concentration.
const SHOWN_SHARE: (f32, f32) = (0.4, 0.6);
const SHOWN_AMOUNT: (f32, f32) = (0.15, 0.3);
/// It shows a trace from this share on.
const TRACE_SHARE: (f32, f32) = (0.1, 0.25);
/// From this concentration on a trace shows the stain, however much of another lies under it.
const AMPLE_AMOUNT: (f32, f32) = (0.5, 0.75);
/// A plain colour still shows a third stain if its share is this much above the light tissue's.
const UNUSUAL_SHARE: (f32, f32) = (0.35, 0.55);
/// A stain is there if this share of the tissue shows it.
const SHOWN_TISSUE: (f64, f64) = (0.002, 0.01);
/// Eosin is there if light or dark tissue is this far from any mixture of hematoxylin and DAB, as the
/// sine of an angle.
const PINK: (f64, f64) = (0.045, 0.1);
/// Nuclei are there from this blueness of the darkest tissue on. It is credited with a share of
/// its lead over the lighter tissue, in blueness and in the logarithm of red density, since some
/// scanners show hematoxylin as purple.
const NUCLEAR: (f64, f64) = (0.025, 0.125);
const CREDITS: (f64, f64) = (0.5, 0.1);
/// Nuclei stand out from this logarithm of their red density, over that of the lighter tissue.
const STANDING_OUT: (f64, f64) = (0.45, 0.95);

/// What a sample shows, whichever candidate names it. So it changes little when the name does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// That its darkest tissue is nuclei, and not denser stroma.
    pub nuclei: f64,
    /// That a counterstain colours the rest.
    pub counterstain: f64,
    /// That there is a chromogen, or that the user has named one.
    pub chromogen: f64,
    /// That no candidate explains it.
    pub unknown: f64,
}

impl Evidence {
    pub(super) fn of(
        candidates: &[Staining],
        presences: &[Vec3],
        colors: &Palette,
        unknown: f64,
    ) -> Self {
        let stains = || {
            candidates.iter().zip(presences).flat_map(|(staining, &presence)| {
                staining.roles.into_iter().zip(presence).take(staining.vectors.count())
            })
        };
        let of_role =
            |role| stains().filter(|stain| stain.0 == role).map(|stain| stain.1).reduce(f64::max);
        let is_he = candidates
            .iter()
            .any(|staining| staining.has(Dye::Hematoxylin) && staining.has(Dye::Eosin));
        let chromogen = of_role(Role::Chromogen);
        Self {
            nuclei: if is_he { nuclei(colors) } else { 1.0 },
            counterstain: if is_he {
                eosin(colors)
            } else {
                of_role(Role::Counterstain).unwrap_or(0.0)
            },
            chromogen: chromogen.map_or(0.0, |seen| if candidates.len() == 1 { 1.0 } else { seen }),
            unknown,
        }
    }

    /// What the typical `colors` of hematoxylin with eosin or a `chromogen` say by themselves.
    pub(in crate::estimate) fn of_colors(colors: &Palette, chromogen: f64) -> Self {
        Self { nuclei: nuclei(colors), counterstain: eosin(colors), chromogen, unknown: 0.0 }
    }
}

/// How sure it is that each stain of `staining` is in `cloud`, and that at least a trace of it is.
///
/// Scanners move the hues of hematoxylin and eosin so far that their published vectors misread
/// single pixels. These two are judged by the tissue's typical `colors` instead, and a third stain
/// only by the pixels whose `plainness` they do not account for.
pub(super) fn presence(
    staining: &Staining,
    cloud: &Cloud<'_>,
    colors: &Palette,
    plainness: &[f32],
) -> [Vec3; 2] {
    let is_he = staining.has(Dye::Hematoxylin) && staining.has(Dye::Eosin);
    let by_pixels = match (staining.vectors.count(), is_he) {
        (1, _) => return [[1.0; 3]; 2],
        (2, true) => [[0.0; 3]; 2],
        _ => {
            let readers = linalg::transpose(&staining.vectors.pseudo_inverse());
            let light = readers.map(|reader| linalg::dot(reader, colors.light).max(0.0));
            let usual = light.map(|amount| (amount / light.iter().sum::<f64>().max(1e-9)) as f32);
            vectorized!(simd => shown(simd, cloud, &readers, is_he.then_some((plainness, usual))))
        }
    };
    let [blue, pink] = if is_he { [hematoxylin(colors), eosin(colors)] } else { [0.0; 2] };
    by_pixels.map(|shown| {
        each!(stain => match staining.dyes[stain] {
            Some(Dye::Hematoxylin) if is_he => blue,
            Some(Dye::Eosin) if is_he => pink,
            _ => shown[stain],
        })
    })
}

#[inline(always)]
fn shown<S: Simd>(
    simd: S,
    cloud: &Cloud<'_>,
    readers: &Mat3,
    plain: Option<(&[f32], [f32; 3])>,
) -> [Vec3; 2] {
    let [total, sums @ ..] = sums!(simd, cloud.len(), at => {
        let (od, weight) = (cloud.densities.load(simd, at), load(simd, &cloud.weights, at));
        let amounts = each!(s => dot::<S>(od, readers[s]).max(0.0));
        let inverse = splat(simd, 1.0) / (amounts[0] + amounts[1] + amounts[2] + 1e-6);
        let shares = each!(s => amounts[s] * inverse);
        let mut weights = each!(s => weight * ramps::<S>(amounts[s], SHOWN_AMOUNT));
        if let Some((plainness, usual)) = plain {
            let odd = -load(simd, plainness, at) + 1.0;
            weights = each!(s => weights[s] * odd.max(ramps::<S>(shares[s] - usual[s], UNUSUAL_SHARE)));
        }
        let traces = each!(s => weights[s] * ramps::<S>(shares[s], TRACE_SHARE));
        let ample = each!(s => traces[s] * ramps::<S>(amounts[s], AMPLE_AMOUNT));
        let [a, b, c] = each!(s => ample[s].max(weights[s] * ramps::<S>(shares[s], SHOWN_SHARE)));
        let [d, e, f] = traces;
        [weight, a, b, c, d, e, f]
    });
    [0, 3].map(
        |first| each!(s => ramp(sums[first + s] / total.max(1e-9), SHOWN_TISSUE.0, SHOWN_TISSUE.1)),
    )
}

fn hematoxylin(colors: &Palette) -> f64 {
    let ([blueness, _], [light_blueness, _]) = (hue(colors.darkest), hue(colors.light));
    let score = blueness + CREDITS.0 * (blueness - light_blueness) + CREDITS.1 * contrast(colors);
    ramp(score, NUCLEAR.0, NUCLEAR.1)
}

/// Nuclei can only be told from stroma by their tone if they are the darker.
fn nuclei(colors: &Palette) -> f64 {
    hematoxylin(colors) * ramp(contrast(colors), STANDING_OUT.0, STANDING_OUT.1)
}

fn contrast(colors: &Palette) -> f64 {
    (colors.darkest[0].max(0.01) / colors.light[0].max(0.01)).ln()
}

fn eosin(colors: &Palette) -> f64 {
    let pink = linalg::cross(Dye::Dab.looks()[0], Dye::Hematoxylin.looks()[0]);
    let pinkness =
        |tone| linalg::dot(pink, tone) / (linalg::norm(pink) * linalg::norm(tone)).max(1e-9);
    ramp(pinkness(colors.light).max(pinkness(colors.dark)), PINK.0, PINK.1)
}
