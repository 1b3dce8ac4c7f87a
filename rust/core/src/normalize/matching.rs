//! The default way from one staining to another: the source's tones take the target's densities.
//!
//! Each part of the map is weighted by the evidence for it, and the whole by how alike the two
//! stainings are. The source enters through weights alone, so the map is continuous in it.

use std::array::from_fn;

use super::confine::confine;
use super::stains::MatchStrength;
use super::tone_map::{self, KNOTS, ToneMap};
use crate::Profile;
use crate::estimate::{Evidence, Tones, ramp};
use crate::maps::depth;
use crate::maps::recolor::TOE_REACH;
use crate::math::linalg::{self, IDENTITY, Mat3, Vec3};
use crate::simd::each;

/// Tones are compared as densities against full scale, so that it does not matter whether a tile
/// showed glass. Glass that is dimmer than this is the lamp's doing, and is left out.
const USUAL_GLASS: f64 = 0.15;
/// Grey gaps in the target do not dull the source's glass beyond this density, 235 of 255. A tint
/// whose channels differ by the second number is the lamp's, and is matched.
const CLEAR_GLASS: (f64, f64) = (0.08, 0.1);
/// A long tail of dark chromatin means vesicular nuclei, whose pale insides fell into the light
/// class. Both classes are corrected by this power of the tail, over its usual length.
const VESICULAR: (f64, f64) = (0.45, 1.55);
/// The darkest chromatin goes this share of the way to the target's, so that mitoses stay dark.
const DARKEST_SHARE: f64 = 0.5;
/// Nuclei keep this power of their contrast to the cytoplasm, or solid ones would vanish in the
/// typical colour of vesicular ones.
const KEPT_CONTRAST: f64 = 0.5;
/// Pale tissue has this share of the light class's density. It confines the white point's say.
const PALE_SHARE: f64 = 0.65;
/// Tones are ordered by red density, which eosin hardly has, and a little green against noise.
const TONE_READING: Vec3 = [0.95, 0.05, 0.0];
/// Beside a chromogen they are ordered by blueness, so that brown and black are hardly moved.
const BLUE_READING: Vec3 = [1.0, 0.0, -0.9];
/// The shift of blue grows up to this many times that of a typical nucleus.
const BEYOND_BLUE: f64 = 2.0;
/// No part of the path is more than so many times steeper or flatter than the overall gain.
const STEEPEST: f64 = 6.0;
/// The largest overall gain, and that of a nuclear stain alone, which would hide a chromogen.
const LARGEST_GAINS: (f64, f64) = (6.0, 2.0);
/// Holds hues that the tones say nothing about; about (2.5 degrees)^2.
const RIDGE: f64 = 0.002;
/// The matrix also does what it safely can of the tones' different gains, so that dense stroma follows
/// cytoplasm. This keeps it from turning noise of hue into noise of lightness; about (11 degrees)^2.
const GAIN_RIDGE: f64 = 0.04;
/// To stay within known colours, the spread of hues about the path may shrink to this share.
const NARROWEST: f64 = 0.5;

/// From 0 to 1, how far two stainings are of one kind.
pub fn agreement(source: &Evidence, target: &Evidence) -> f64 {
    (1.0 - (source.counterstain - target.counterstain).abs())
        * (1.0 - (source.unknown - target.unknown).abs())
}

/// One side of a match.
struct Side<'a> {
    tones: &'a Tones,
    white: Vec3,
    /// The density of the glass, up to [`USUAL_GLASS`].
    glass: Vec3,
    /// The part of that which the result keeps.
    kept_glass: Vec3,
}

impl<'a> Side<'a> {
    fn of(profile: &'a Profile) -> Option<Self> {
        let white = depth::stretched(profile.white);
        let glass = white.map(|white| (-white.ln()).clamp(0.0, USUAL_GLASS));
        Some(Self { tones: profile.tones.as_ref()?, white, glass, kept_glass: glass })
    }

    /// This target, with its glass no duller than it need be for `source`.
    fn cleared(mut self, source: &Self) -> Self {
        let [r, g, b] = self.white;
        let greyness =
            ramp((r.max(g).max(b) / r.min(g).min(b)).ln(), CLEAR_GLASS.1, CLEAR_GLASS.1 * 0.6);
        for c in 0..3 {
            let lift = greyness * (self.glass[c] - source.glass[c].max(CLEAR_GLASS.0)).max(0.0);
            self.kept_glass[c] -= lift;
            self.white[c] *= lift.exp();
        }
        self
    }

    /// A density of this side's tones against full scale. It is positive, since it is divided by.
    fn absolute(&self, density: Vec3) -> Vec3 {
        each!(c => (density[c] + self.glass[c]).max(1e-3))
    }

    fn relative(&self, density: Vec3) -> Vec3 {
        linalg::sub(density, self.kept_glass)
    }

    /// Cytoplasm, nuclei and dense chromatin, as far as there are `nuclei` to correct for.
    fn landmarks(&self, nuclei: f64) -> Mat3 {
        let colors = &self.tones.colors;
        let [light, dark, darkest] =
            [colors.light, colors.dark, colors.darkest].map(|tone| self.absolute(tone));
        let tail = (darkest[0] / dark[0] / VESICULAR.1).clamp(0.25, 4.0).powf(VESICULAR.0 * nuclei);
        [linalg::scale(light, tail), linalg::scale(dark, tail.recip()), darkest]
    }
}

/// The map from `source` to `target`, if both have tones. `standard` holds the vectors that
/// chromogens are measured with.
pub fn between(
    source: &Profile,
    target: &Profile,
    standard: Option<&Profile>,
    strength: MatchStrength,
) -> Option<ToneMap> {
    let (from, to) = (Side::of(source)?, Side::of(target)?);
    let (target_white, to) = (to.white, to.cleared(&from));
    let (has, wants) = (&from.tones.evidence, &to.tones.evidence);
    let is_nuclear_only = wants.counterstain < 0.5 && wants.unknown < 0.5;
    let [mut bold, mut narrow] = if is_nuclear_only {
        [nuclear_stain(&from, &to, strength); 2]
    } else {
        all_tones(&from, &to, strength)
    };

    // Beside a counterstain, brown is pigment unless the target says otherwise.
    if let Some(standard) = standard
        .filter(|_| is_nuclear_only || (0..3).any(|s| target.is_chromogen(s) && !target.missing[s]))
    {
        let keep = |map: &ToneMap| {
            map.towards(&map.keeping_chromogens(standard), has.chromogen.max(wants.chromogen))
        };
        (bold, narrow) = (keep(&bold), keep(&narrow));
    }
    let (map, room) = confine(&bold, &narrow, &from.tones.colors, (&to.tones.colors, target_white));
    let map = map.scaled(agreement(has, wants).min(room) * significance(&from, &to));
    Some(match standard {
        Some(standard) if strength == MatchStrength::Always => {
            map.after(&chromogen_gain(source, target, standard))
        }
        _ => map,
    })
}

/// From 0 to 1, how far the two sides differ by more than the error of their tones.
fn significance(from: &Side<'_>, to: &Side<'_>) -> f64 {
    let error = from.tones.error.max(to.tones.error);
    if error == 0.0 {
        return 1.0;
    }
    let ([own, wanted], mut squares) = ([from, to].map(|side| side.landmarks(0.0)), 0.0);
    for k in 0..2 {
        squares += (linalg::norm(linalg::sub(own[k], wanted[k])) / linalg::norm(wanted[k])).powi(2);
    }
    ramp((squares / 2.0).sqrt(), error, 2.0 * error)
}

/// The map for a target without a counterstain: the nuclear stain takes its colour.
fn nuclear_stain(from: &Side<'_>, to: &Side<'_>, strength: MatchStrength) -> ToneMap {
    let own = from.tones.colors.blue;
    let wanted = to.relative(to.absolute(to.tones.colors.blue));
    let gain = linalg::norm(wanted).max(1e-3) / linalg::norm(own).max(1e-3);
    let most = if strength == MatchStrength::Never { 1.0 } else { LARGEST_GAINS.1 };
    let shift = linalg::sub(linalg::scale(wanted, gain.clamp(most.recip(), most) / gain), own);
    // Without blue tissue, the reading would only be noise.
    let reach = linalg::dot(own, BLUE_READING);
    let shift = linalg::scale(shift, ramp(reach / linalg::norm(own).max(1e-3), 0.0, 0.15));
    ToneMap {
        whites: [from.white, to.white],
        toe: 1.0,
        matrix: IDENTITY,
        reading: BLUE_READING,
        knots: from_fn(|k| k as f64 * reach.max(0.02)),
        shifts: from_fn(|k| linalg::scale(shift, (k as f64).min(BEYOND_BLUE))),
    }
}

/// The map that matches cytoplasm, nuclei and dense chromatin, and the same with narrower hues.
fn all_tones(from: &Side<'_>, to: &Side<'_>, strength: MatchStrength) -> [ToneMap; 2] {
    let (has, wants) = (from.tones.evidence.nuclei, to.tones.evidence.nuclei);
    // Nuclei match nuclei, and dense stroma dense stroma, but not each other.
    let alike = 1.0 - (has - wants).abs();
    let (own, wanted) = (from.landmarks(alike), to.landmarks(alike));
    let ratios = each!(k => linalg::norm(wanted[k]) / linalg::norm(own[k]));
    let gains = match strength {
        MatchStrength::Never => [1.0; 3],
        _ => gains(own.map(linalg::norm), ratios, wants - has, alike),
    };
    let gain = (gains[0] * gains[1]).sqrt();

    let hues = each!(k => linalg::scale(wanted[k], ratios[k].recip()));
    let turn = turn_of_hues(&own, &hues, alike);
    let goals = each!(k => {
        let hue = linalg::lerp(linalg::times(own[k], &turn), hues[k], if k == 0 { 1.0 } else { alike });
        linalg::scale(hue, gains[k])
    });
    let bold = ToneMap {
        whites: [from.white, to.white],
        toe: 1.0,
        matrix: linalg::ridge_regression(
            &own[..2],
            &goals[..2],
            &turn.map(|row| linalg::scale(row, gain)),
            GAIN_RIDGE,
        ),
        reading: TONE_READING,
        knots: [0.0; KNOTS],
        shifts: [[0.0; 3]; KNOTS],
    };
    let gain_of_noise =
        linalg::transpose(&bold.matrix).map(linalg::norm).into_iter().fold(1.0, f64::max);
    let bold = ToneMap { toe: gain_of_noise.recip(), ..bold };
    let points = waypoints(from, own).map(|point| bold.eased(point));
    let bold = through(bold, &points, &waypoints(to, goals), gain);

    let middle = unit(linalg::add(unit(own[0]), unit(own[1])));
    let along = linalg::times(middle, &bold.matrix);
    let matrix =
        each!(c => linalg::lerp(linalg::scale(along, middle[c]), bold.matrix[c], NARROWEST));
    let lost = each!(c => linalg::sub(bold.matrix[c], matrix[c]));
    let shifts = from_fn(|k| linalg::add(bold.shifts[k], linalg::times(points[k], &lost)));
    [bold, ToneMap { matrix, shifts, ..bold }]
}

/// The factor on each landmark, from its `own` length and the `ratios` of the target's to that. The
/// target has so much `more_nuclei`, as evidence.
fn gains(own: Vec3, ratios: Vec3, more_nuclei: f64, alike: f64) -> Vec3 {
    // Without nuclei to go by, thin tissue cannot be told from faded tissue, and is not darkened.
    let light = ratios[0] / ratios[0].max(1.0).powf(more_nuclei.max(0.0));
    // Nor do nuclei fade for a target that shows none.
    let unmatched = light / light.min(1.0).powf((-more_nuclei).max(0.0));
    let least =
        (light * (own[1] / own[0]).powf(KEPT_CONTRAST - 1.0)).min(ratios[2] * own[2] / own[1]);
    let dark = unmatched * (ratios[1].max(least) / unmatched).powf(alike);
    let darkest = dark * (ratios[2] / dark).powf(DARKEST_SHARE * alike);
    [light, dark, darkest].map(|gain| gain.clamp(LARGEST_GAINS.0.recip(), LARGEST_GAINS.0))
}

fn unit(density: Vec3) -> Vec3 {
    linalg::unit(density).unwrap_or(density)
}

/// The linear map that gives the `own` cytoplasm and nuclei these `hues`. It may bring hues closer,
/// but hardly spreads them, which would spread their noise too. Where the dark tones are not
/// `alike`, hematoxylin stays as it is.
fn turn_of_hues(own: &Mat3, hues: &Mat3, alike: f64) -> Mat3 {
    let pair =
        |tones: &Mat3| [unit(tones[0]), linalg::lerp(Tones::hematoxylin(), unit(tones[1]), alike)];
    let (from, to) = (pair(own), pair(hues));
    let spread = |[a, b]: [Vec3; 2]| linalg::norm(linalg::sub(a, b)).powi(2);
    linalg::ridge_regression(&from, &to, &IDENTITY, RIDGE + (spread(to) - spread(from)).max(0.0))
}

/// Glass, pale tissue and the `landmarks`, as densities against the glass.
fn waypoints(side: &Side<'_>, landmarks: Mat3) -> [Vec3; KNOTS] {
    let [light, dark, darkest] = landmarks.map(|tone| side.relative(tone));
    let pale = side.relative(linalg::scale(landmarks[0], PALE_SHARE));
    [[0.0; 3], each!(c => pale[c].max(0.25 * light[c])), light, dark, darkest]
}

/// `map` with the path that leads each of `points` as near to its goal as its slope may.
fn through(mut map: ToneMap, points: &[Vec3; KNOTS], goals: &[Vec3; KNOTS], gain: f64) -> ToneMap {
    // The path begins beyond the noise of glass.
    map.knots[0] = map.toe * TOE_REACH;
    for k in 1..KNOTS {
        map.knots[k] = linalg::dot(points[k], map.reading).max(map.knots[k - 1]);
        let most = (map.knots[k] - map.knots[k - 1]) * gain * (STEEPEST - 1.0);
        let needed = linalg::sub(goals[k], linalg::times(points[k], &map.matrix));
        let before = map.shifts[k - 1];
        map.shifts[k] =
            each!(c => before[c] + (needed[c] - before[c]).clamp(-most / STEEPEST, most));
    }
    map
}

/// The linear map that gives each chromogen that both have the target's strength.
fn chromogen_gain(source: &Profile, target: &Profile, standard: &Profile) -> Mat3 {
    let strengths = |profile: &Profile| -> Vec<f64> {
        let stains = (0..3).filter(|&s| profile.is_chromogen(s));
        stains
            .map(|s| profile.strength.filter(|_| !profile.missing[s]).map_or(0.0, |all| all[s]))
            .collect()
    };
    let pairs = strengths(source).into_iter().zip(strengths(target));
    tone_map::chromogens(standard).zip(pairs).fold(
        IDENTITY,
        |matrix, ((reader, vector), (has, wants))| {
            let more = if has.min(wants) > 1e-3 { wants / has - 1.0 } else { 0.0 };
            each!(c => linalg::add(matrix[c], linalg::scale(vector, more * reader[c])))
        },
    )
}
