//! `stainrs._core.augment`: the passes of the augmenters, given their draws.

use pyo3::prelude::*;

#[pymodule(submodule, name = "augment")]
pub mod module {
    use pyo3::prelude::*;
    use stainrs_core::augment;
    use stainrs_core::math::linalg::{Mat3, Vec3};

    use crate::pipeline::Pipeline;
    use crate::profile::Profile;

    /// A tuple converts several times faster than a sequence of any kind.
    type Triple = (f64, f64, f64);

    #[pyfunction]
    fn mixup(
        source: &Profile,
        target: &Profile,
        standard: Option<&Profile>,
        weight: f64,
        gain: Triple,
    ) -> Pipeline {
        Pipeline(augment::mixup(
            &source.0,
            &target.0,
            standard.map(|standard| &standard.0),
            weight,
            gain.into(),
        ))
    }

    #[pyfunction]
    fn published_mixup(source: &Profile, target: &Profile, weight: f64, scale: f64) -> Pipeline {
        Pipeline(augment::published_mixup(&source.0, &target.0, weight, scale))
    }

    #[pyfunction]
    fn concentration_jitter(stains: &Profile, gain: Triple, bias: Triple) -> Pipeline {
        Pipeline(augment::concentration_jitter(&stains.0, gain.into(), bias.into()))
    }

    #[pyfunction]
    fn vector_jitter(source: &Profile, shift: (Triple, Triple, Triple), gain: Triple) -> Pipeline {
        let shift: Mat3 = <[Triple; 3]>::from(shift).map(Vec3::from);
        Pipeline(augment::vector_jitter(&source.0, &shift, gain.into()))
    }

    #[pyfunction]
    fn hsv_jitter(turn: f64, saturation: f64, value: f64) -> Pipeline {
        Pipeline(augment::hsv_jitter(turn, saturation, value))
    }
}
