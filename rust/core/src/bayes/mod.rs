//! Variational Bayesian colour deconvolution.
//!
//! Hidalgo-Gavira, Mateos, Vega, Molina and Katsaggelos, "Variational Bayesian Blind Color
//! Deconvolution of Histopathological Images". Equations are numbered as there: `updates` holds
//! them, `algorithms` the three published loops, and equation 23 has two solvers: `filter` works on
//! the `spectrum` of full rectangles, and `cg` on any `region`. The default model is `local`.

#![allow(clippy::large_stack_arrays, reason = "a spectrum is 56 kB, and nothing here recurses")]

mod algorithms;
mod cg;
mod dct;
mod estimator;
mod filter;
mod local;
mod model;
mod rectangles;
mod region;
mod spectrum;
mod transform;
mod updates;

pub use algorithms::Algorithm;
pub use estimator::{Estimator, Summary};
pub use local::{Evidence, HALO, Smoother};
pub use model::{Fit, Solver, Stopping};
pub use spectrum::Spectrum;
