//! The conventions of other tools, as parameters of the one engine.
//!
//! These tools count intensity in levels of 0..255, truncate where stainrs rounds, and estimate
//! from every pixel that passes their test. Nothing here is part of the native API.

pub mod byte_lab;
pub mod estimate;
pub mod histomics;
pub mod hsi;
pub mod lightness;
pub mod passes;
pub mod snmf;
