//! `stainrs._core.compat`: passes and estimates in the conventions of other tools.

mod pipelines;

use ndarray::{ArrayView2, ArrayViewMut, Ix1, Ix2, Ix3};
use pyo3::prelude::*;
use stainrs_core::Vectors;
use stainrs_core::compat::estimate::{self, Rank, Selection};
use stainrs_core::compat::{histomics, hsi, lightness, passes, snmf};
use stainrs_core::estimate::Densities;
use stainrs_core::maps::affine::Affine;
use stainrs_core::math::linalg::{Mat3, Vec3};
use stainrs_core::pixels::{Image, Moments};
use stainrs_core::runtime::parallel;

use crate::arrays::{self, Array};
use crate::call::{ImageError, detached, raise};
use crate::pipeline::Pipeline;

#[pymodule(submodule, name = "compat")]
pub mod module {
    #[pymodule_export]
    use super::pipelines::{
        draw_bytes, draw_floats, from_ruderman, from_sda, jitter, linear, recolor_lab,
        render_byte_lab, render_lab, rescale, to_byte_lab, to_lab, to_ruderman, to_sda,
        truncate_levels,
    };
    #[pymodule_export]
    use super::{
        Convention, Tissue, copy_where, darker_than, lightness_percentile, moments, percentiles,
        stretch_contrast, to_hsi,
    };
}

/// How a tool gets density from samples.
#[pyclass(frozen, module = "stainrs._core.compat")]
struct Convention(passes::Convention);

#[pymethods]
impl Convention {
    #[new]
    #[pyo3(signature = (*, gain = 1.0, offset = 0.0, floor, least_density = f64::NEG_INFINITY))]
    fn new(gain: f64, offset: f64, floor: f64, least_density: f64) -> Self {
        Self(passes::Convention { gain, offset, floor, least_density })
    }

    fn project(&self, matrix: Mat3) -> Pipeline {
        Pipeline(self.0.project(&matrix))
    }

    fn unmix(&self, rows: Vec<Vec3>, sparsity: Option<f64>) -> PyResult<Pipeline> {
        self.0.unmix(&rows, sparsity).map(Pipeline).map_err(raise)
    }

    #[getter]
    fn density(&self) -> Pipeline {
        Pipeline(self.0.density(&Affine::IDENTITY))
    }
}

/// The densities of the pixels that a tool estimates from.
#[pyclass(frozen, module = "stainrs._core.compat")]
struct Tissue(Densities);

#[pymethods]
impl Tissue {
    /// What `density` makes of the pixels in `mask`, or else of those that reach `least`.
    #[new]
    #[pyo3(signature = (density, image, mask = None, *, least = f32::MIN))]
    fn new(
        density: &Pipeline,
        image: &Array<'_>,
        mask: Option<&Array<'_>>,
        least: f32,
    ) -> PyResult<Self> {
        let pixels = one_image(image)?;
        let selection = match mask_of(mask, pixels)? {
            Some(mask) => Selection::Mask(mask.to_slice().ok_or_else(misfit)?),
            None => Selection::LeastDensity(least),
        };
        detached(image.py(), || estimate::select(pixels, &density.0, selection)).map(Self)
    }

    #[staticmethod]
    fn pool(py: Python<'_>, parts: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|part| &part.get().0).collect();
        detached(py, || Ok(Self(estimate::pool(&parts))))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    #[pyo3(signature = (q, *, nearest = false, planes_of = None))]
    fn macenko(
        &self,
        py: Python<'_>,
        q: f64,
        nearest: bool,
        planes_of: Option<Vec<Bound<'_, Self>>>,
    ) -> PyResult<Option<[Vec3; 2]>> {
        let planes_of: Vec<_> = match &planes_of {
            Some(parts) => parts.iter().map(|part| &part.get().0).collect(),
            None => vec![&self.0],
        };
        detached(py, || Ok(estimate::macenko(&self.0, &planes_of, q, rank(nearest))))
    }

    fn vahadane(&self, py: Python<'_>, sparsity: f64) -> PyResult<[Vec3; 2]> {
        detached(py, || estimate::vahadane(&self.0, sparsity))
    }

    fn xu(&self, py: Python<'_>, start: Vec<Vec3>, beta: f64) -> PyResult<Option<Vec<Vec3>>> {
        detached(py, || snmf::solve(&self.0, &Vectors::new(&start)?, beta))
    }

    /// The mean product of each two channels.
    fn products(&self, py: Python<'_>) -> PyResult<Mat3> {
        detached(py, || Ok(self.0.moments().1))
    }

    fn directions(
        &self,
        py: Python<'_>,
        axes: [Vec3; 2],
        least: f64,
        shares: [f64; 2],
    ) -> PyResult<Option<[Vec3; 2]>> {
        detached(py, || Ok(histomics::directions(&self.0, axes, least, shares)))
    }
}

/// The `q`th percentile of each row of a float32 array.
#[pyfunction]
fn percentiles(rows: &Array<'_>, q: f64, nearest: bool) -> PyResult<Vec<f64>> {
    let values = arrays::view::<f32, Ix2>(rows).ok_or_else(misfit)?;
    let slices: Option<Vec<_>> = values.into_outer_iter().map(|row| row.to_slice()).collect();
    let slices = slices.ok_or_else(misfit)?;
    detached(rows.py(), || {
        parallel::map(slices, values.len() / 2, |row| Ok(rank(nearest).percentile(row, q)))
    })
}

/// The mean and the population deviation of what `pipeline` makes of `image`.
#[pyfunction]
#[pyo3(signature = (pipeline, image, mask = None))]
fn moments(
    pipeline: &Pipeline,
    image: &Array<'_>,
    mask: Option<&Array<'_>>,
) -> PyResult<(Vec3, Vec3)> {
    let pixels = one_image(image)?;
    let mask = mask_of(mask, pixels)?;
    let moments = detached(image.py(), || Moments::of_image(&pipeline.0, pixels, mask))?;
    Ok((moments.mean(), moments.deviation()))
}

#[pyfunction]
fn darker_than(
    image: &Array<'_>,
    threshold: f64,
    stretch: Option<f64>,
    out: &Array<'_>,
) -> PyResult<()> {
    let pixels = rgb_bytes(image)?;
    let mask = arrays::view_mut::<bool, Ix2>(out).and_then(ArrayViewMut::into_slice);
    let mask = mask.ok_or_else(misfit)?;
    detached(image.py(), || lightness::darker_than(pixels, threshold, stretch, mask))
}

#[pyfunction]
fn lightness_percentile(image: &Array<'_>, q: f64) -> PyResult<f64> {
    let pixels = rgb_bytes(image)?;
    detached(image.py(), || lightness::percentile(pixels, q))
}

#[pyfunction]
fn stretch_contrast(samples: &Array<'_>, low: f64, high: f64, out: &Array<'_>) -> PyResult<()> {
    let (from, to) = byte_pair(samples, out)?;
    detached(out.py(), || lightness::stretch_contrast(from, [low, high], to))
}

#[pyfunction]
fn copy_where(source: &Array<'_>, mask: &Array<'_>, out: &Array<'_>) -> PyResult<()> {
    let (from, to) = byte_pair(source, out)?;
    let mask = arrays::view::<bool, Ix1>(mask).and_then(|mask| mask.to_slice());
    let mask = mask.filter(|mask| from.len().is_multiple_of(mask.len())).ok_or_else(misfit)?;
    detached(out.py(), || {
        passes::copy_where(from, mask, to);
        Ok(())
    })
}

#[pyfunction]
fn to_hsi(pipeline: &Pipeline, image: &Array<'_>, out: &Array<'_>) -> PyResult<()> {
    let pixels = one_image(image)?;
    let to = arrays::view_mut::<f64, Ix3>(out).and_then(ArrayViewMut::into_slice);
    let to = to.filter(|to| to.len() == 3 * pixels.area()).ok_or_else(misfit)?;
    detached(out.py(), || hsi::convert(&pipeline.0, pixels, to.as_chunks_mut().0))
}

fn mask_of<'a>(
    mask: Option<&'a Array<'_>>,
    image: Image<'_>,
) -> PyResult<Option<ArrayView2<'a, bool>>> {
    let (rows, columns, _) = image.dim();
    let fitting =
        |mask| arrays::view::<bool, Ix2>(mask).filter(|mask| mask.dim() == (rows, columns));
    mask.map(|mask| fitting(mask).ok_or_else(misfit)).transpose()
}

/// Two flat arrays of as many bytes, to read and to write.
fn byte_pair<'a>(from: &'a Array<'_>, to: &'a Array<'_>) -> PyResult<(&'a [u8], &'a mut [u8])> {
    let from = arrays::view::<u8, Ix1>(from).and_then(|from| from.to_slice());
    let to = arrays::view_mut::<u8, Ix1>(to).and_then(ArrayViewMut::into_slice);
    from.zip(to).filter(|(from, to)| from.len() == to.len()).ok_or_else(misfit)
}

fn rank(nearest: bool) -> Rank {
    if nearest { Rank::Nearest } else { Rank::Interpolated }
}

fn one_image<'a>(array: &'a Array<'_>) -> PyResult<Image<'a>> {
    arrays::images(array)?.pop().ok_or_else(misfit)
}

fn rgb_bytes<'a>(array: &'a Array<'_>) -> PyResult<&'a [[u8; 3]]> {
    let image = arrays::view::<u8, Ix3>(array).filter(|image| image.dim().2 == 3);
    Ok(image.and_then(|image| image.to_slice()).ok_or_else(misfit)?.as_chunks().0)
}

fn misfit() -> PyErr {
    ImageError::new_err("an array is of the wrong dtype, shape or layout")
}
