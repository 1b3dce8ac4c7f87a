//! `stainrs._core.metrics`. Each function returns one value for each image of a batch.

use pyo3::prelude::*;

#[pymodule(submodule, name = "metrics")]
pub mod module {
    use pyo3::prelude::*;
    use stainrs_core::maps::lab;
    use stainrs_core::math::linalg::Vec3;
    use stainrs_core::metrics::{self, Difference, Source, Ssim};
    use stainrs_core::pixels::{self, Image, Moments, Values};
    use stainrs_core::runtime::parallel;

    use crate::arrays::{self, Array};
    use crate::call::{ImageError, OptionError, detached};
    use crate::pipeline::Pipeline;

    /// Images, and the pipeline that makes the compared values of them.
    type Operand<'py> = (Array<'py>, Bound<'py, Pipeline>);

    #[pyfunction]
    fn to_lab() -> Pipeline {
        Pipeline(lab::of_image())
    }

    #[pyfunction]
    fn intensities() -> Pipeline {
        Pipeline(pixels::Pipeline::new(Values::Intensity, Values::Unbounded))
    }

    #[pyfunction]
    fn unbounded() -> Pipeline {
        Pipeline(pixels::Pipeline::new(Values::Unbounded, Values::Unbounded))
    }

    #[pyfunction]
    #[allow(clippy::needless_pass_by_value, reason = "pyo3 extracts tuples by value")]
    fn mean_difference(
        a: Operand<'_>,
        b: Operand<'_>,
        masks: Option<&Array<'_>>,
        kind: &str,
    ) -> PyResult<Vec<f64>> {
        let difference = match kind {
            "squared" => Difference::Squared,
            "cie76" => Difference::Euclidean,
            "ciede2000" => Difference::Ciede2000,
            _ => return Err(OptionError::new_err(format!("there is no difference {kind:?}"))),
        };
        let (pairs, work) = pairs(&a, &b)?;
        let masks = arrays::masks(masks, &arrays::images(&a.0)?)?;
        detached(a.0.py(), || {
            parallel::map(pairs.into_iter().zip(masks), work, |((a, b), mask)| {
                metrics::mean_difference(a, b, mask, difference)
            })
        })
    }

    #[pyfunction]
    #[allow(clippy::needless_pass_by_value, reason = "pyo3 extracts tuples by value")]
    fn ssim(
        a: Operand<'_>,
        b: Operand<'_>,
        window: Vec<f32>,
        variance_scale: f32,
        data_range: f32,
    ) -> PyResult<Vec<f64>> {
        let settings = Ssim { window, variance_scale, data_range };
        let (pairs, work) = pairs(&a, &b)?;
        detached(a.0.py(), || parallel::map(pairs, work, |(a, b)| metrics::ssim(a, b, &settings)))
    }

    #[pyfunction]
    fn normalized_median_intensity(
        images: &Array<'_>,
        read: &Pipeline,
        masks: Option<&Array<'_>>,
    ) -> PyResult<Vec<Option<f64>>> {
        let sources = arrays::images(images)?;
        let (masks, work) = (arrays::masks(masks, &sources)?, area(&sources));
        detached(images.py(), || {
            parallel::map(sources.into_iter().zip(masks), work, |(image, mask)| {
                metrics::normalized_median_intensity(Source { image, pipeline: &read.0 }, mask)
            })
        })
    }

    #[pyfunction]
    fn mean_lab(
        images: &Array<'_>,
        to_lab: &Pipeline,
        masks: Option<&Array<'_>>,
    ) -> PyResult<Vec<Vec3>> {
        let sources = arrays::images(images)?;
        let (masks, work) = (arrays::masks(masks, &sources)?, area(&sources));
        detached(images.py(), || {
            parallel::map(sources.into_iter().zip(masks), work, |(image, mask)| {
                Ok(Moments::of_image(&to_lab.0, image, mask)?.mean())
            })
        })
    }

    /// The images of `a` beside those of `b`, and the number of pixels in `a`.
    fn pairs<'a>(
        a: &'a Operand<'_>,
        b: &'a Operand<'_>,
    ) -> PyResult<(Vec<(Source<'a, 'a>, Source<'a, 'a>)>, usize)> {
        let (firsts, seconds) = (arrays::images(&a.0)?, arrays::images(&b.0)?);
        if firsts.len() != seconds.len() {
            return Err(ImageError::new_err("each image needs one to be compared with"));
        }
        let source =
            |image, operand: &'a Operand<'_>| Source { image, pipeline: &operand.1.get().0 };
        let pairs = firsts.iter().zip(seconds).map(|(&x, y)| (source(x, a), source(y, b)));
        Ok((pairs.collect(), area(&firsts)))
    }

    fn area(images: &[Image<'_>]) -> usize {
        images.iter().map(Image::area).sum()
    }
}
