//! Colour normalization: from what was estimated of a source and a target, the pass between them.

pub mod colors;
mod confine;
pub mod histogram;
pub mod matching;
pub mod reinhard;
pub mod stains;
mod tone_map;
