//! `stainrs._core`: borrows arrays, releases the GIL, calls the core and maps its errors.

mod arrays;
mod augment;
mod bayes;
mod bits;
mod call;
mod compat;
mod estimate;
mod jpeg;
mod measure;
mod metrics;
mod normalize;
mod pipeline;
mod profile;
mod runtime;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        augment::module as augment,
        bayes::module as bayes,
        bits::module as bits,
        compat::module as compat,
        estimate::module as estimate,
        jpeg::module as jpeg,
        measure::module as measure,
        metrics::module as metrics,
        normalize::module as normalize,
        pipeline::{Pipeline, run},
        profile::Profile,
        runtime::{num_threads, set_num_threads, set_vector_level, vector_levels},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        stainrs_core::runtime::interrupt::set_poll(crate::call::is_interrupted);
        // Detects the CPU now, so that no fork can catch another thread doing it.
        stainrs_core::simd::level();
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
