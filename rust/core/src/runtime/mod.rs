//! Being a good guest in the caller's process: its threads, its memory and its Ctrl-C.

pub mod interrupt;
pub(crate) mod memory;
pub mod parallel;
