//! The one pass over pixels.
//!
//! An [`Image`] of any type and layout is decoded into a [`Block`] of planar floats that stays in
//! the first-level cache, run through the operations of a [`Pipeline`], and encoded again. So an
//! operation is written once for all types, layouts and instruction sets, and has no loop tail.

pub mod bits;
mod block;
mod bytes;
mod codec;
mod image;
mod job;
mod moments;
mod operation;
mod padding;
mod pipeline;
mod strip;
mod values;

pub use block::{BLOCK, Block, PixelFn, Stage};
pub use codec::Sample;
pub(crate) use image::typed;
pub use image::{Image, ImageMut};
pub use job::{Job, run_all};
pub use moments::Moments;
pub use operation::Operation;
pub use padding::KeepBlack;
pub use pipeline::Pipeline;
pub use values::Values;
