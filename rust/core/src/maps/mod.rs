//! What colour maps are made of: the operations of a [`crate::pixels::Pipeline`], and the short
//! runs of them that several methods share.

pub mod affine;
pub mod curves;
pub mod density;
pub(crate) mod depth;
pub mod lab;
pub mod levels;
pub mod path;
pub mod power;
pub mod recolor;
pub mod unmix;
