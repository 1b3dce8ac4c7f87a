//! The plain operations that every colour map is made of, and their pass over floats.

use serde::{Deserialize, Serialize};

use super::padding::{Brightest, KeepBlack};
use super::{Block, Stage};
use crate::augment::Hsv;
use crate::maps::affine::Affine;
use crate::maps::curves::Curves;
use crate::maps::density::{Exp2, Log};
use crate::maps::levels::{Clamp, Masked, Round};
use crate::maps::path::Path;
use crate::maps::power::{Cube, Linearize, Power};
use crate::maps::unmix::NonNegative;
use crate::normalize::reinhard::Fade;

/// Declares the enum with one variant for each type, which converts into it.
macro_rules! operations {
    ($($kind:ident),*) => {
        /// One step from three channels to three. As data it is its type's fields and a `kind`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Operation {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind)),*
        }

        $(impl From<$kind> for Operation {
            fn from(operation: $kind) -> Self {
                Self::$kind(operation)
            }
        })*
    };
}

operations!(
    Affine,
    Clamp,
    Log,
    Exp2,
    Curves,
    Path,
    Power,
    NonNegative,
    Hsv,
    Fade,
    KeepBlack,
    Round,
    Masked
);

impl Operation {
    /// Whether each channel of the result depends on that channel alone.
    pub fn is_per_channel(&self) -> bool {
        match self {
            Self::Affine(map) => map.is_per_channel(),
            Self::Clamp(_)
            | Self::Log(_)
            | Self::Exp2(_)
            | Self::Curves(_)
            | Self::Power(_)
            | Self::Round(_) => true,
            _ => false,
        }
    }

    /// The one operation that does this and then `next`, if there is one.
    pub(super) fn fused(&self, next: &Self) -> Option<Self> {
        match (self, next) {
            (Self::Affine(first), Self::Affine(next)) => Some(first.then(next).into()),
            (Self::Affine(first), Self::Path(next)) => Some(next.clone().after(first).into()),
            (Self::Path(first), Self::Affine(next)) => Some(first.clone().then(next).into()),
            (Self::Clamp(first), Self::Clamp(next)) => Some(first.then(*next).into()),
            _ => None,
        }
    }

    /// What is wrong with an operation that came from outside, if anything is.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        match self {
            Self::Clamp(Clamp { low, high }) if low > high => Some("low is above high"),
            Self::Log(Log { floor }) if floor.iter().any(|&x| x < f32::MIN_POSITIVE) => {
                Some("floor must be positive")
            }
            Self::Curves(curves) if curves.knots.len() != curves.bends.len() => {
                Some("there must be as many knots as bends")
            }
            Self::Path(path) if !path.is_sound() => {
                Some("each start needs a step and a positive width")
            }
            Self::NonNegative(solver) if !solver.is_solvable() => {
                Some("the cosines must be those of 2 or 3 distinct stains")
            }
            Self::Fade(fade) if fade.width <= 0.0 => Some("width must be positive"),
            _ => None,
        }
    }
}

/// Runs `operations` on `block`, which holds the pixels as they came in.
pub(super) fn apply(mut operations: &[Operation], block: &mut Block) {
    use Operation as Op;
    let brightest = Brightest::of_padded(operations, block);
    // A cheap step shares the loop of its neighbour. Costly ones keep the CPU busier apart.
    while let [first, rest @ ..] = operations {
        operations = rest.get(1..).unwrap_or_default();
        match (first, rest.first()) {
            (Op::Affine(map), Some(Op::Clamp(next))) if map.is_per_channel() => {
                (map.diagonal(), *next).apply(block);
            }
            (Op::Affine(map), Some(Op::NonNegative(next))) => (*map, next.solver()).apply(block),
            (Op::Affine(map), Some(Op::Round(next))) => (*map, *next).apply(block),
            (Op::Clamp(clamp), Some(Op::Log(next))) => (*clamp, *next).apply(block),
            (Op::Exp2(_), Some(Op::Round(next))) => (Exp2, *next).apply(block),
            (Op::Round(round), Some(Op::Affine(next))) => (*round, *next).apply(block),
            (Op::Power(power), Some(Op::Round(next))) if *power == Linearize::POWER => {
                (Linearize, *next).apply(block);
            }
            (Op::Power(power), Some(Op::Affine(next))) if *power == Linearize::POWER => {
                (Linearize, *next).apply(block);
            }
            (Op::Power(power), Some(Op::Affine(next))) if *power == Cube::POWER => {
                (Cube, *next).apply(block);
            }
            _ => {
                operations = rest;
                apply_one(first, block, brightest.as_deref());
            }
        }
    }
}

fn apply_one(operation: &Operation, block: &mut Block, brightest: Option<&Brightest>) {
    match operation {
        Operation::Affine(map) if map.is_per_channel() => map.diagonal().apply(block),
        Operation::Affine(map) => map.apply(block),
        Operation::Clamp(clamp) => clamp.apply(block),
        Operation::Log(log) => log.apply(block),
        Operation::Exp2(exp2) => exp2.apply(block),
        Operation::Curves(curves) => curves.apply(block),
        Operation::Path(path) => path.apply(block),
        Operation::Power(power) => power.apply_quickest(block),
        Operation::NonNegative(stains) => stains.solver().apply(block),
        Operation::Hsv(hsv) => hsv.apply(block),
        Operation::Fade(fade) => fade.apply(block),
        Operation::KeepBlack(padding) => padding.apply(block, brightest),
        Operation::Round(round) => round.apply(block),
        Operation::Masked(masked) => masked.apply(block),
    }
}
